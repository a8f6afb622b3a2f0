package pipeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestSyncWindows(t *testing.T) {
	// The windows are in UTC whatever the clock's zone is.
	at := func(clock string) time.Time {
		parsed, err := time.Parse(time.DateTime, "2026-03-"+clock+":00")
		require.NoError(t, err)
		return parsed.In(time.FixedZone("east", 5*3600))
	}
	morning := v1.SyncWindow{Schedule: "0 9 * * *", Duration: "2h"}
	noon := v1.SyncWindow{Schedule: "30 10 * * *", Duration: "3h"}
	for _, test := range []struct {
		name           string
		kind           v1.SyncWindowKind
		windows        []v1.SyncWindow
		earliest, want string
	}{
		{"allow waits for the window", "allow", []v1.SyncWindow{morning}, "02 08:00", "02 09:00"},
		{"allow runs as it opens", "allow", []v1.SyncWindow{morning}, "02 09:00", "02 09:00"},
		{"allow runs inside", "allow", []v1.SyncWindow{noon, morning}, "02 09:30", "02 09:30"},
		{"allow is over at its end", "allow", []v1.SyncWindow{morning}, "02 11:00", "03 09:00"},
		{"allow takes the nearest", "allow", []v1.SyncWindow{noon, morning}, "02 20:00", "03 09:00"},
		{"allow by descriptor", "allow", []v1.SyncWindow{{Schedule: "@daily", Duration: "1h"}}, "02 08:00", "03 00:00"},
		{"allow at fixed steps", "allow", []v1.SyncWindow{{Schedule: "@every 6h", Duration: "1h"}}, "02 08:00", "02 12:00"},
		{"deny runs outside", "deny", []v1.SyncWindow{morning}, "02 08:00", "02 08:00"},
		{"deny waits for the end", "deny", []v1.SyncWindow{morning}, "02 09:00", "02 11:00"},
		{"deny waits for the last end", "deny", []v1.SyncWindow{noon, morning}, "02 10:45", "02 13:30"},
		{"deny over midnight", "deny", []v1.SyncWindow{{Schedule: "0 23 * * *", Duration: "4h"}}, "03 01:00", "03 03:00"},
		{"deny on a day that never comes", "deny", []v1.SyncWindow{{Schedule: "0 0 31 2 *", Duration: "1h"}}, "02 08:00", "02 08:00"},
	} {
		t.Run(test.name, func(t *testing.T) {
			parsed, err := ParseSchedule(&v1.ExternalSecretSpec{SyncWindows: &v1.SyncWindows{Kind: test.kind, Windows: test.windows}})
			require.NoError(t, err)
			assert.WithinDuration(t, at(test.want), parsed.NextRefresh(at(test.earliest)), 0)
		})
	}
}

func TestBadSyncWindows(t *testing.T) {
	for window, cause := range map[v1.SyncWindow]string{
		{Schedule: "0 0 0 * * *", Duration: "1h"}:   "windows[0].schedule: expected exactly 5 fields",
		{Schedule: "TZ=Asia/Tokyo", Duration: "1h"}: "windows[0].schedule: is always in UTC",
		{Schedule: "@daily", Duration: "0"}:         "windows[0].duration: must be longer than zero",
		{Schedule: "@daily", Duration: "1d"}:        `windows[0].duration: "1d" is not a duration`,
	} {
		_, err := ParseSchedule(&v1.ExternalSecretSpec{SyncWindows: &v1.SyncWindows{Windows: []v1.SyncWindow{window}}})
		assert.ErrorContains(t, err, cause)
	}
}
