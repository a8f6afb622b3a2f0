package operate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// State is how an object is doing, in one word.
type State string

// The states.
const (
	Failed     State = "Failed"
	Held       State = "Held"
	Missing    State = "Missing"
	Unready    State = "Unready"
	Overdue    State = "Overdue"
	Pending    State = "Pending"
	Unknown    State = "Unknown"
	RolledBack State = "RolledBack"
	Suspended  State = "Suspended"
	Ready      State = "Ready"
	// Exists is all that can be said of a kind with no status.
	Exists State = "Exists"
)

var worstFirst = []State{Failed, Held, Missing, Unready, Overdue, Pending, Unknown, RolledBack, Suspended, Ready, Exists}

// Compare puts the worse state first.
func (s State) Compare(other State) int {
	return cmp.Compare(slices.Index(worstFirst, s), slices.Index(worstFirst, other))
}

// IsBroken reports whether the state needs a person.
func (s State) IsBroken() bool { return s != "" && s.Compare(Overdue) <= 0 }

// IsFine reports whether there is nothing to say of the state.
func (s State) IsFine() bool { return s == "" || s.Compare(Ready) >= 0 }

// overdueAfter leaves room for a long queue, and for clocks that differ.
const overdueAfter = 10 * time.Minute

// report is what the statuses of ExternalSecrets, PushSecrets, their cluster kinds and stores have in common.
type report struct {
	conditions v1.Conditions
	generation int64
	// version is that of the object as it is. The controller has dealt with observed, and last succeeded with synced.
	version, observed, synced string
	refreshed, renewal        *metav1.Time
	schedule                  pipeline.Schedule
}

func reportOf(object client.Object) report {
	// A schedule that does not parse shows in the Ready condition.
	switch object := object.(type) {
	case *v1.ExternalSecret:
		status := &object.Status
		schedule, _ := pipeline.ParseSchedule(&object.Spec)
		return report{status.Conditions, status.ObservedGeneration, object.SyncVersion(), status.ObservedVersion, status.SyncedResourceVersion, status.RefreshTime, status.RenewalTime, schedule}
	case *pushv1.PushSecret:
		status := &object.Status
		schedule, _ := pipeline.ParseSchedule(&v1.ExternalSecretSpec{RefreshInterval: object.Spec.RefreshInterval})
		return report{status.Conditions, status.ObservedGeneration, object.SyncVersion(), status.ObservedVersion, status.SyncedResourceVersion, status.RefreshTime, status.RenewalTime, schedule}
	case *v1.ClusterExternalSecret:
		return report{conditions: object.Status.Conditions, generation: object.Status.ObservedGeneration}
	case *pushv1.ClusterPushSecret:
		return report{conditions: object.Status.Conditions, generation: object.Status.ObservedGeneration}
	case v1.Store:
		return report{conditions: object.StoreStatus().Conditions, generation: object.StoreStatus().ObservedGeneration}
	}
	return report{}
}

func (r report) suspension() (v1.Condition, bool) {
	condition := r.conditions.Of(v1.ConditionSuspended)
	return condition, condition.Status == metav1.ConditionTrue
}

// nextRefresh is zero if there is none. The controller spreads refreshes, so the true time may be earlier.
func (r report) nextRefresh(now time.Time) (next time.Time) {
	if _, isSuspended := r.suspension(); isSuspended {
		return next
	}
	if r.schedule.Interval > 0 && r.refreshed != nil {
		// The status leaves out the refreshes that follow closely and change nothing.
		unwritten := max(0, min(now.Sub(r.refreshed.Time), v1.RefreshTimeInterval)).Truncate(r.schedule.Interval)
		if next = r.refreshed.Add(unwritten + r.schedule.Interval); r.schedule.HasWindows() {
			next = r.schedule.NextRefresh(slices.MaxFunc([]time.Time{next, now}, time.Time.Compare))
		}
	}
	if r.renewal != nil && (next.IsZero() || r.renewal.Time.Before(next)) {
		next = r.renewal.Time
	}
	return next
}

// StateOf judges an ExternalSecret, a PushSecret or a store, and gives the cause of any state but Ready.
func StateOf(object client.Object, now time.Time) (State, string) {
	return reportOf(object).state(object, now)
}

func (r report) state(object client.Object, now time.Time) (State, string) {
	ready := r.conditions.Ready()
	suspension, isSuspended := r.suspension()
	switch next := r.nextRefresh(now); {
	case r.observed != "" && r.observed != r.version:
		return Pending, "no controller has dealt with its last edit yet"
	case isSuspended && suspension.Reason != v1.ReasonRolledBack:
		if ready.Status == metav1.ConditionFalse {
			return Suspended, suspension.Message + "; it was not ready: " + ready.Message
		}
		return Suspended, suspension.Message
	case ready.Status == "" || r.generation != 0 && r.generation != object.GetGeneration():
		return Pending, "no controller has dealt with this spec yet"
	case ready.Reason == v1.ReasonHeld:
		return Held, ready.Message
	case ready.Status == metav1.ConditionFalse:
		return Failed, ready.Message
	case isSuspended:
		return RolledBack, suspension.Message
	case ready.Status == metav1.ConditionUnknown:
		return Unknown, ready.Message
	case strings.HasSuffix(ready.Reason, "Missing") || strings.HasSuffix(ready.Reason, "Deleted"):
		return Missing, ready.Message
	case !next.IsZero() && now.Sub(next) > overdueAfter:
		return Overdue, "no controller has refreshed it since " + r.lastRefresh()
	}
	return Ready, ""
}

func (r report) lastRefresh() string {
	if r.refreshed == nil {
		return "it was made"
	}
	return r.refreshed.UTC().Format(time.RFC3339)
}
