package state

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABurstIsGatheredForLessThanASecond(t *testing.T) {
	const pause = 90 * time.Millisecond
	for offenders, want := range map[int]time.Duration{0: 200 * time.Millisecond, 4: 600 * time.Millisecond, 50: 800 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			work, began := newSignal(), time.Now()
			go func() {
				for range offenders {
					if sleep(t.Context(), pause) {
						work.raise()
					}
				}
			}()
			gather(t.Context(), work)
			assert.Equal(t, want, time.Since(began))
		})
	}
}
