package externalsecret

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
)

func TestAGateBoundsASenderInALoop(t *testing.T) {
	g, rounds, now := &gate{spacing: 20 * time.Minute}, 0, noon
	for ; now.Before(noon.Add(24 * time.Hour)); now = now.Add(time.Second / 2) {
		g.join(types.NamespacedName{Name: "app"}, nil)
		if readers, _ := g.open(now); len(readers) > 0 {
			rounds++
		}
		if now.Sub(noon) < shortestGap {
			assert.Equal(t, 1, rounds, "the first acts at once, and the second waits")
		}
	}
	assert.Equal(t, 72+gateBurst-1, rounds)
	_, turn := g.open(now.Add(-time.Second))
	last, _ := g.open(turn)
	assert.Len(t, last, 1, "the last is not lost")
}
