package state

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/google/btree"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/staterules"
)

const maxListed = 10

type key = toolscache.ObjectName

// objectVersion is one version of one object.
type objectVersion struct {
	key     key
	uid     types.UID
	version string
}

func (j objectVersion) is(live *unstructured.Unstructured) bool {
	return live != nil && live.GetResourceVersion() == j.version
}

// finding is an object that offends or cannot be judged.
type finding struct {
	objectVersion
	verdict staterules.Verdict

	// leftAlone says that the webhook chose to leave it.
	leftAlone bool
	// confirmed says that a person approved its deletion.
	confirmed bool
	// lastError is why the last action failed. The next waits for notBefore, even if the object changes.
	lastError *failure
	failures  int
	notBefore time.Time
	retry     *time.Timer
}

// results holds a rule's verdicts, and no objects. Nothing that a change costs depends on how many objects comply.
type results struct {
	rule *staterules.Rule
	// work is raised when there may be something to delete, asked when a webhook's call has ended, and changed when the status may differ.
	work, asked, changed signal
	// due are the offenders to patch or to ask about.
	due workqueue.TypedInterface[key]

	mutex     sync.Mutex
	complying map[key]struct{}
	findings  map[key]*finding
	// These are sorted, so that the status finds its first ten without a scan.
	offenders, undecided, failing *btree.BTreeG[*finding]
	// pendingDelete has the version of each offender that is to be deleted. One that has changed since still counts against the limit.
	pendingDelete map[*finding]string
	// unanswered are the offenders that the webhook may yet ask to delete. awaited are those of them that the next deletes wait for.
	unanswered, awaited map[*finding]struct{}
	// kept are the offenders that the webhook last chose to leave or to patch.
	kept map[*finding]struct{}
}

func newResults(rule *staterules.Rule, changed signal) *results {
	sorted := func() *btree.BTreeG[*finding] {
		return btree.NewG(16, func(a, b *finding) bool {
			return cmp.Or(strings.Compare(a.key.Namespace, b.key.Namespace), strings.Compare(a.key.Name, b.key.Name)) < 0
		})
	}
	return &results{
		rule: rule, work: newSignal(), asked: newSignal(), changed: changed, due: workqueue.NewTyped[key](),
		complying: map[key]struct{}{}, findings: map[key]*finding{},
		offenders: sorted(), undecided: sorted(), failing: sorted(),
		pendingDelete: map[*finding]string{}, unanswered: map[*finding]struct{}{}, kept: map[*finding]struct{}{},
	}
}

func (l *results) record(object objectVersion, verdict staterules.Verdict) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, complied := l.complying[object.key]; complied && verdict.Outcome == staterules.Complies {
		return
	}
	defer l.changed.raise()
	found := l.findings[object.key]
	if found == nil || found.uid != object.uid || found.verdict.Outcome != verdict.Outcome {
		l.remove(object.key)
		found = &finding{}
	}
	found.objectVersion, found.verdict, found.leftAlone = object, verdict, false

	switch verdict.Outcome {
	case staterules.Complies:
		l.complying[object.key] = struct{}{}
	case staterules.Undecided:
		l.findings[object.key] = found
		l.undecided.ReplaceOrInsert(found)
	case staterules.Offends:
		l.findings[object.key] = found
		l.offenders.ReplaceOrInsert(found)
		l.schedule(found)
	}
}

func (l *results) forget(object key) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.remove(object)
}

func (l *results) remove(object key) {
	if _, complied := l.complying[object]; complied {
		delete(l.complying, object)
		l.changed.raise()
	}
	found := l.findings[object]
	if found == nil {
		return
	}
	found.stopRetry()
	delete(l.findings, object)
	l.offenders.Delete(found)
	l.undecided.Delete(found)
	l.failing.Delete(found)
	delete(l.unanswered, found)
	delete(l.kept, found)
	l.stopAwaiting(found)
	l.cancelDelete(found)
	l.changed.raise()
}

func (l *results) close() {
	l.due.ShutDown()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, found := range l.findings {
		found.stopRetry()
	}
}

// summary is what a status says of the results.
type summary struct {
	complying, offending, undecided, failing, pendingDelete int
	firstOffenders, firstUndecided                          []datapiov1.Finding
	firstError                                              failure
}

func (l *results) summarize() summary {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	result := summary{
		complying: len(l.complying), offending: l.offenders.Len(), undecided: l.undecided.Len(), failing: l.failing.Len(), pendingDelete: len(l.pendingDelete),
		firstOffenders: firstOf(l.offenders), firstUndecided: firstOf(l.undecided),
	}
	if first, exists := l.failing.Min(); exists {
		result.firstError = failure{first.lastError.reason, first.key.String() + ": " + first.lastError.message}
	}
	return result
}

func firstOf(sorted *btree.BTreeG[*finding]) []datapiov1.Finding {
	var listed []datapiov1.Finding
	sorted.Ascend(func(found *finding) bool {
		message := found.verdict.Reason
		if found.lastError != nil {
			message += "; " + found.lastError.message
		} else if found.leftAlone {
			message += "; the webhook leaves it"
		}
		listed = append(listed, datapiov1.Finding{Namespace: found.key.Namespace, Name: found.key.Name, Message: kube.Message(message)})
		return len(listed) < maxListed
	})
	return listed
}
