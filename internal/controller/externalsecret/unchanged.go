package externalsecret

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/targets"
)

// isAsLastSynced reports whether the inputs, the ExternalSecret and its target are all as the last sync left them.
// Then there is nothing to plan, and the target need not be read. If the watch is behind, its next event brings the repair.
// A refresh that is written to the status never goes by the watch alone.
func (p *pass) isAsLastSynced(ctx context.Context, read inputs) bool {
	isSettled := p.history.of == p.es && !p.edits.Any && p.attempts.failure.count == 0 && p.status.Conditions.Ready().Status == metav1.ConditionTrue
	if !isSettled || !p.isRefreshTimeRecent() || p.live != nil || len(p.sources) > 0 || len(read.Data) == 0 || p.status.LastSync.Assumed {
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

// needsWrite is false if the next status differs at most by a refreshTime that is recent enough, and by the objectVersions that go with it.
// Older versions in the status only cost a refresh after a restart.
func (p *pass) needsWrite() bool {
	next := p.status
	if p.isRefreshTimeRecent() {
		next.RefreshTime = p.stored.RefreshTime
		if stored := p.stored.LastSync; stored != nil && next.LastSync != nil && len(stored.ObjectVersions) > 0 {
			last := *next.LastSync
			last.ObjectVersions, next.LastSync = stored.ObjectVersions, &last
		}
	}
	// Both are copies of one status, so the quick comparison mostly answers.
	return !reflect.DeepEqual(&next, &p.stored) && !equality.Semantic.DeepEqual(&next, &p.stored)
}

func (p *pass) isRefreshTimeRecent() bool {
	age := p.start.Sub(timeOrZero(p.stored.RefreshTime))
	return age >= 0 && age < v1.RefreshTimeInterval
}
