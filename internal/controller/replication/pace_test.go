package replication

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRepairsSlowDownAndRecover(t *testing.T) {
	var r repairs
	var waits []int
	now := time.Now()
	for range 14 {
		wait := r.wait(now)
		waits, now = append(waits, int(wait.Seconds())), now.Add(wait)
		r.count(now)
	}
	assert.Equal(t, []int{0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}, waits)

	now = now.Add(resetAfter + time.Second)
	r.count(now)
	assert.Zero(t, r.wait(now))
}
