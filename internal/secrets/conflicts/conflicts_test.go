package conflicts_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/secrets/conflicts"
)

// waits gives the wait before each of a run of repairs, where the other writer comes back after a pause.
func waits(count int, pause time.Duration, subject func(int) string) (seconds []int) {
	var backoff conflicts.Backoff
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range count {
		wait := time.Duration(0)
		if until := backoff.Until(now); !until.IsZero() {
			backoff.Postpone()
			wait = until.Sub(now)
		}
		backoff.Repaired(now.Add(wait), subject(i))
		now, seconds = now.Add(wait+pause), append(seconds, int(wait.Seconds()))
	}
	return seconds
}

func TestBackoff(t *testing.T) {
	same := func(int) string { return "same" }
	assert.Equal(t, []int{0, 0, 0, 5, 15, 45, 135, 300, 300}, waits(9, 0, same), "a fight backs off to minutes")
	assert.Equal(t, []int{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5, 15}, waits(12, 0, strconv.Itoa), "edits that differ get more room")
	assert.Equal(t, make([]int, 20), waits(20, time.Minute, same), "a slow applier is repaired at once each time")
}
