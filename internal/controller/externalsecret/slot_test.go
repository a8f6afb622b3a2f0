package externalsecret

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestARefreshIsNeverLateAndThenKeepsItsInterval(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, interval := range []time.Duration{time.Second, 7 * time.Second, time.Minute, time.Hour, 61 * time.Minute, 720 * time.Hour} {
		for i := range 200 {
			synced, reader, all := noon.Add(time.Duration(random.Int64N(int64(interval)))), readerOf(interval, fmt.Sprint("key", i)), &schedules{}
			first := all.join(reader, synced, synced)
			require.WithinRange(t, first, synced.Add(interval-min(interval/5, longestPeriod)), synced.Add(interval+time.Second))

			second := all.join(reader, first.Add(time.Millisecond), first)
			require.WithinDuration(t, first.Add(interval), second, time.Microsecond*10)
			if interval >= time.Minute {
				require.WithinDuration(t, second, (&schedules{}).join(reader, first.Truncate(time.Second), first), time.Microsecond*10, "a restart knows only the second")
			}
		}
	}
}

func TestABurstsRefreshesAreSpreadAndShareReads(t *testing.T) {
	all, reads, perMinute := &schedules{}, map[string]bool{}, map[time.Time]int{}
	for i := range 1000 {
		key := fmt.Sprint("key", i%100)
		synced := noon.Add(time.Duration(i) * 5 * time.Millisecond)
		next := all.join(readerOf(time.Hour, key), synced, synced)
		reads[fmt.Sprint(key, next)] = true
		perMinute[next.Truncate(time.Minute)]++
	}
	assert.Len(t, reads, 100)
	for _, count := range perMinute {
		assert.LessOrEqual(t, count, 200)
	}
}

func TestThoseThatReadNoKeyAreSpreadByName(t *testing.T) {
	perMinute := map[time.Time]int{}
	for i := range 1000 {
		reader := periodicReader{name: types.NamespacedName{Name: fmt.Sprint("app-", i)}, interval: time.Hour}
		perMinute[(&schedules{}).join(reader, noon, noon).Truncate(time.Minute)]++
	}
	for _, count := range perMinute {
		assert.LessOrEqual(t, count, 200)
	}
}

func readerOf(interval time.Duration, keys ...string) periodicReader {
	reader := periodicReader{interval: interval}
	for _, key := range keys {
		reader.keys = append(reader.keys, storeKey{key: key})
	}
	return reader
}

func TestLaterReadersJoinTheFirst(t *testing.T) {
	all := &schedules{}
	at := func(minutes int) time.Time { return noon.Add(time.Duration(minutes) * time.Minute) }
	first := all.join(readerOf(time.Hour, "a"), noon, noon)
	other := all.join(readerOf(time.Hour, "b"), at(20), at(20))
	require.NotEqual(t, first, other)
	assert.Equal(t, first, all.join(readerOf(time.Hour, "a"), at(30), at(30)))
	assert.Greater(t, all.join(readerOf(2*time.Hour, "a"), at(30), at(30)), at(120), "another interval has its own times")

	assert.Equal(t, first, all.join(readerOf(time.Hour, "b", "a"), at(40), at(40)))
	assert.Equal(t, first.Add(time.Hour), all.join(readerOf(time.Hour, "b"), other, other), "a reader of both has brought them together")

	all.join(readerOf(time.Hour, "c"), at(600), at(600))
	assert.Len(t, all.byKey, 1, "schedules that nobody follows are dropped")
}

func TestARestartMakesNoReaderOverdue(t *testing.T) {
	for minutes := range 45 {
		all := &schedules{}
		all.join(readerOf(time.Hour, "a"), noon.Add(-time.Minute), noon)
		synced := noon.Add(-time.Duration(minutes) * time.Minute)
		assert.WithinRange(t, all.join(readerOf(time.Hour, "a"), synced, noon), noon, synced.Add(time.Hour+time.Second))
	}
}
