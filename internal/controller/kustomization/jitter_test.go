package kustomization

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestJitterGoesBothWays(t *testing.T) {
	for chance, want := range map[float64]time.Duration{0: 75 * time.Second, 0.5: 100 * time.Second, 1: 125 * time.Second} {
		assert.Equal(t, want, jittered(100*time.Second, 25, chance))
		assert.Equal(t, 100*time.Second, jittered(100*time.Second, 0, chance))
	}
}
