package externalsecret

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/pkg/targets"
)

// refreshTimeInterval is how often a refresh that changes nothing else is written to the status.
const refreshTimeInterval = 10 * time.Minute

// isAsLastSynced reports whether the inputs, the ExternalSecret and its target are all as the last sync left them.
// Then there is nothing to plan, and the target need not be read. If the watch is behind, its next event brings the repair.
func (p *pass) isAsLastSynced(ctx context.Context, read inputs) bool {
	isSettled := p.history.of == p.es && !p.edits.Any && p.attempts.failure.count == 0 && p.status.Conditions.Ready().Status == metav1.ConditionTrue
	if !isSettled || p.live != nil || len(p.sources) > 0 || len(read.Data) == 0 || p.status.LastSync.Assumed {
		return false
	}
	version := p.watchedVersion(ctx)
	record := targets.ParseRecord(p.options.FingerprintKey, p.status.Fingerprints.Target)
	return version != "" && p.attempts.intact == p.seen(version) && record != nil &&
		p.status.Fingerprints.Inputs == p.inputsFingerprint(record, read, p.status.LastSync)
}

// recordUnchanged is recordSync for such a refresh.
func (p *pass) recordUnchanged(read inputs) {
	p.status.LastSync.Stores = read.locations
	p.confirmRevision(read.versions, true)
	p.recordRefresh(targets.Leave, false, read)
}

// needsWrite is false if the next status differs at most by a refreshTime that is recent enough.
func (p *pass) needsWrite() bool {
	next, stored := p.status, p.stored.RefreshTime
	if age := p.start.Sub(timeOrZero(stored)); stored != nil && age >= 0 && age < refreshTimeInterval {
		next.RefreshTime = stored
	}
	// Both are copies of one status, so the quick comparison mostly answers.
	return !reflect.DeepEqual(&next, &p.stored) && !equality.Semantic.DeepEqual(&next, &p.stored)
}
