package state

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/staterules"
)

const (
	uidHashLength = 8
	// maxConfirmed bounds the size of the status. Further objects are left for the next hold.
	maxConfirmed = 10_000
)

// hold stops every write of a rule.
type hold struct {
	cause     string
	overLimit bool
}

// holdState is what a write of the status needs to know of a hold.
type holdState struct {
	// next goes into the status.
	next *datapiov1.Hold
	// confirmed is the hold as the status showed it when the annotation got its new value.
	confirmed *datapiov1.Hold
	// used goes into the status too.
	used v1.UsedValues
	// version locks the write, so that a confirmation never applies to a status that came after it.
	version string
}

// holdIn gives the hold of a status, unless an edit of the rule has ended it.
func (e *enforcer) holdIn(status datapiov1.StateReconcilerStatus) *datapiov1.Hold {
	if status.ObservedGeneration != e.generation {
		return nil
	}
	return status.Hold
}

// reviewHold reads the rule live: a watch could deliver a value from before the hold after it began.
func (e *enforcer) reviewHold(ctx context.Context, objects *results) (holdState, error) {
	current := e.hold.Load()
	if current == nil {
		return holdState{used: e.report.written.Confirmed}, nil
	}
	live, recorded, err := e.readRule(ctx)
	if err != nil {
		return holdState{}, err
	}
	state := holdState{next: e.holdIn(recorded), used: recorded.Confirmed, version: live.GetResourceVersion()}
	switch confirm := live.GetAnnotations()[v1.AnnotationConfirm]; {
	case state.next == nil:
		state.next, state.used = &datapiov1.Hold{Cause: current.cause}, state.used.With(confirm)
	case objects != nil && recorded.Confirmed.IsNew(confirm):
		return holdState{confirmed: state.next, used: state.used.With(confirm), version: state.version}, nil
	}
	if objects != nil {
		hashes := objects.pendingHashes()
		state.next.Count, state.next.Objects = len(hashes), strings.Join(hashes, "")
	}
	return state, nil
}

// release follows the write that took a confirmed hold out of the status, so no restart can use the confirmation again.
func (e *enforcer) release(confirmed *datapiov1.Hold, objects *results) {
	e.log.Info("the hold was confirmed", "objects", confirmed.Count)
	objects.confirm(confirmed.Objects)
	e.hold.Store(nil)
	objects.resume()
}

func hashUID(uid types.UID) string {
	sum := sha256.Sum256([]byte(uid))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:uidHashLength]
}

func (l *results) pendingHashes() (hashes []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for found := range l.pendingDelete {
		hashes = append(hashes, hashUID(found.uid))
	}
	slices.Sort(hashes)
	return hashes[:min(len(hashes), maxConfirmed)]
}

// confirm exempts these offenders from the checks on a deletion, for as long as they offend.
func (l *results) confirm(hashes string) {
	listed := map[string]bool{}
	for hash := range slices.Chunk([]byte(hashes), uidHashLength) {
		listed[string(hash)] = true
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, found := range l.findings {
		found.confirmed = listed[hashUID(found.uid)] && found.verdict.Outcome == staterules.Offends
	}
}

// resume takes up the deletes and patches that a hold stopped.
func (l *results) resume() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for found := range l.kept {
		if !found.leftAlone {
			l.schedule(found)
		}
	}
	l.work.raise()
}
