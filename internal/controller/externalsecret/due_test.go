package externalsecret

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

func TestDecide(t *testing.T) {
	at := func(minutes int) time.Time { return noon.Add(time.Duration(minutes) * time.Minute) }
	type change = func(*dueInput)
	// Unless a case says otherwise it is noon, the interval is an hour, and the last sync and the last edit were at 11:30.
	var (
		edited    = at(-30)
		once      = func(in *dueInput) { in.schedule = pipeline.Schedule{} }
		onChange  = func(in *dueInput) { in.schedule = pipeline.Schedule{OnChange: true} }
		overdue   = func(in *dueInput) { in.now = at(40) }
		labelled  = func(in *dueInput) { in.edits = lastsync.Edits{Any: true} }
		forced    = func(in *dueInput) { in.edits = lastsync.Edits{Any: true, Forced: true} }
		isDamaged = func(in *dueInput) { in.drift = damaged }
		isPending = func(in *dueInput) { in.status.SyncPending = true }
		failed    = func(in *dueInput) {
			in.attempts.failure = failure{count: 3, began: at(-2), ended: at(-1), retryAt: at(1), syncVersion: "v", targetVersion: "1"}
		}
		targetWritten = func(in *dueInput) { in.targetVersion = "2" }
		fighting      = func(in *dueInput) {
			for range 3 {
				in.attempts.repairs.Repaired(noon, "same")
			}
		}
		denied = func(in *dueInput) {
			var err error
			in.schedule, err = pipeline.ParseSchedule(&v1.ExternalSecretSpec{SyncWindows: &v1.SyncWindows{Kind: v1.SyncWindowDeny, Windows: []v1.SyncWindow{{Schedule: "0 11 * * *", Duration: "3h"}}}})
			require.NoError(t, err)
		}
	)
	renewsAt := func(minutes int) change {
		return func(in *dueInput) { in.status.RenewalTime = new(metav1.NewTime(at(minutes))) }
	}

	for reason, test := range map[string]struct {
		given []change
		want  decision
	}{
		"a first sync keeps what it finds":             {[]change{func(in *dueInput) { in.status = &v1.ExternalSecretStatus{} }}, decision{action: read, since: edited}},
		"before the interval has passed":               {nil, decision{again: at(30)}},
		"a refresh shares the reads since it was due":  {[]change{overdue}, decision{action: read, refresh: true, since: at(30)}},
		"another clock's time puts no refresh off":     {[]change{func(in *dueInput) { in.status.RefreshTime.Time = at(600) }}, decision{action: read, refresh: true, since: edited}},
		"a label is read for, and makes nothing anew":  {[]change{labelled}, decision{action: read, since: edited}},
		"a label does not put a refresh off":           {[]change{labelled, overdue}, decision{action: read, refresh: true, since: at(30)}},
		"force-sync makes all anew":                    {[]change{onChange, forced}, decision{action: read, refresh: true, rerender: true, since: edited}},
		"so does an edit of the content":               {[]change{func(in *dueInput) { in.edits = lastsync.Edits{Any: true, Content: true} }}, decision{action: read, refresh: true, rerender: true, since: edited}},
		"OnChange has no interval":                     {[]change{onChange, overdue}, decision{}},
		"CreatedOnce heeds no edit":                    {[]change{once, forced}, decision{}},
		"but it heeds a request":                       {[]change{once, func(in *dueInput) { in.requested = true }}, decision{action: read, since: edited}},
		"a changed template source is no refresh":      {[]change{func(in *dueInput) { in.attempts.contents = seenContents{changed: true, since: at(-1)} }}, decision{action: read, since: at(-1)}},
		"a failed sync is no refresh":                  {[]change{isPending}, decision{action: read, storesOnly: true, since: edited}},
		"a window holds a refresh back":                {[]change{denied, overdue}, decision{again: at(120)}},
		"and a failed sync, which stays failed":        {[]change{denied, isPending}, decision{action: wait, again: at(120)}},
		"but no edit":                                  {[]change{denied, labelled}, decision{action: read, since: edited}},
		"a renewal is awaited":                         {[]change{renewsAt(10)}, decision{again: at(10)}},
		"and heeds neither policy nor window":          {[]change{denied, renewsAt(0)}, decision{action: read, since: noon}},
		"damage is read for, and makes nothing anew":   {[]change{once, isDamaged}, decision{action: read, repair: true, since: noon}},
		"intact data needs no read":                    {[]change{func(in *dueInput) { in.drift = metadataOnly }}, decision{action: repairInPlace, repair: true, again: at(30)}},
		"a fight puts a repair off":                    {[]change{isDamaged, fighting}, decision{action: wait, repair: true, conflict: true, again: noon.Add(5 * time.Second)}},
		"but no edit either":                           {[]change{isDamaged, fighting, labelled}, decision{action: read, since: edited}},
		"a failure waits for its retry":                {[]change{labelled, failed}, decision{action: wait, again: at(1)}},
		"which needs a read from after it":             {[]change{labelled, failed, func(in *dueInput) { in.now = at(1) }}, decision{action: read, since: at(-1)}},
		"an edit ends the wait":                        {[]change{labelled, failed, func(in *dueInput) { in.syncVersion = "w" }}, decision{action: read, since: at(-1)}},
		"so does a store mended during the attempt":    {[]change{labelled, failed, func(in *dueInput) { in.signals.dependencyChanged = at(-2) }}, decision{action: read, since: at(-1)}},
		"and a write to the target":                    {[]change{labelled, failed, targetWritten}, decision{action: read, conflict: true, since: at(-1)}},
		"unless there have been many":                  {[]change{labelled, failed, targetWritten, fighting}, decision{action: wait, conflict: true, again: noon.Add(5 * time.Second)}},
		"a failure whose cause has gone needs no read": {[]change{once, failed, isPending}, decision{}},
	} {
		in := dueInput{
			now: noon, schedule: pipeline.Schedule{OnChange: true, Interval: time.Hour}, slotAfter: func(synced time.Time) time.Time { return synced.Add(time.Hour) },
			status: &v1.ExternalSecretStatus{SyncedResourceVersion: "v", RefreshTime: new(metav1.NewTime(edited))}, signals: signals{edited: edited},
			syncVersion: "v", targetVersion: "1",
		}
		for _, change := range test.given {
			change(&in)
		}
		before := in.status.DeepCopy()
		assert.Equal(t, test.want, decide(in), reason)
		assert.Equal(t, before, in.status, reason)
	}
}
