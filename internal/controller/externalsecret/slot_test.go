package externalsecret

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestARefreshIsNeverLateAndThenKeepsItsInterval(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, interval := range []time.Duration{time.Second, 7 * time.Second, time.Minute, time.Hour, 61 * time.Minute, 720 * time.Hour} {
		for i := range 200 {
			synced, key, user := noon.Add(time.Duration(random.Int64N(int64(interval)))), fmt.Sprint("key", i), fmt.Sprint("user", i)
			first := nextSlot(synced, interval, key, user).start()
			require.WithinRange(t, first, synced.Add(interval-min(interval/5, longestPeriod)), synced.Add(interval+time.Second))

			second := nextSlot(first.Add(time.Millisecond), interval, key, user).start()
			require.WithinDuration(t, first.Add(interval), second, time.Microsecond*10)
			if interval >= time.Minute {
				require.Equal(t, second, nextSlot(first.Truncate(time.Second), interval, key, user).start(), "a restart knows only the second")
			}
		}
	}
}

func TestABurstsRefreshesAreSpreadAndShareReads(t *testing.T) {
	reads, perMinute := map[string]bool{}, map[time.Time]int{}
	for i := range 1000 {
		key := fmt.Sprint("key", i%100)
		next := nextSlot(noon.Add(time.Duration(i)*5*time.Millisecond), time.Hour, key, fmt.Sprint("user", i))
		reads[fmt.Sprint(key, next.due)] = true
		perMinute[next.start().Truncate(time.Minute)]++
	}
	assert.LessOrEqual(t, len(reads), 120)
	for _, count := range perMinute {
		assert.LessOrEqual(t, count, 200)
	}
}
