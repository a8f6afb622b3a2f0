package rollout

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

// activity is what the watches have shown and no pass has handled yet.
type activity struct {
	quiet time.Duration

	mutex       sync.Mutex
	byNamespace map[string]*burst
	// seen is when each marked object last changed.
	seen map[v1.ObjectReference]time.Time
}

type burst struct {
	first, last time.Time
	baselines   baselines
}

// baselines say which content counts as the first of an object with no record, since it may change again before it is read.
type baselines struct {
	// versions hold the earliest version of each object.
	versions map[string]string
	// subscribers are the workloads that began to ask for objects, in order.
	subscribers []*summary
}

func (b baselines) of(o object) string {
	if version := b.versions[o.id()]; version != "" {
		return version
	}
	for _, s := range b.subscribers {
		if s.asksFor(o) && isBefore(s.ResourceVersion, o.GetResourceVersion()) {
			return s.ResourceVersion
		}
	}
	return o.GetResourceVersion()
}

func isBefore(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}

// prolong gives a namespace's burst, which now lasts longer. The caller holds the mutex.
func (a *activity) prolong(namespace string, now time.Time) *burst {
	if a.byNamespace[namespace] == nil {
		a.byNamespace[namespace] = &burst{first: now, baselines: baselines{versions: map[string]string{}}}
	}
	a.byNamespace[namespace].last = now
	return a.byNamespace[namespace]
}

func (a *activity) noteSubscriber(s *summary) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	first := &a.prolong(s.Namespace, time.Now()).baselines
	first.subscribers = append(first.subscribers, s)
}

func (a *activity) note(kind string, change kube.Change) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	changed, now := change.Reference(kind), time.Now()
	if a.seen[changed] = now; !isMarked(change.After) {
		delete(a.seen, changed)
	}
	if versions, id := a.prolong(changed.Namespace, now).baselines.versions, objectID(kind, changed.Name); versions[id] == "" {
		versions[id] = baseline(change)
	}
}

// baseline gives the version whose content counts as the first, for an object that has just come to be tracked.
func baseline(change kube.Change) string {
	before, after := change.Before, change.After
	switch {
	case after == nil:
		return ""
	case before == nil, before.GetLabels()[v1.LabelManaged] != after.GetLabels()[v1.LabelManaged]:
		// The second is an ExternalSecret's first sync into an object that was there.
		return after.GetResourceVersion()
	}
	return before.GetResourceVersion()
}

// remainingWait says how long the namespace's burst has yet to last, given the sources that are ahead of its copies. One that is over is forgotten.
func (a *activity) remainingWait(namespace string, ahead []v1.ObjectReference) (wait time.Duration, first baselines) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	ongoing := a.byNamespace[namespace]
	if ongoing == nil {
		return 0, baselines{}
	}
	longest := longestWait * a.quiet
	wait = a.quiet - time.Since(ongoing.last)
	for _, source := range ahead {
		// Behind hundreds of namespaces, the copies of one apply come seconds apart. A copy that is later than this may never come.
		if changed, known := a.seen[source]; known {
			wait = max(wait, longest-time.Since(changed))
		}
	}
	if wait = min(wait, longest-time.Since(ongoing.first)); wait <= 0 {
		delete(a.byNamespace, namespace)
	}
	return wait, baselines{maps.Clone(ongoing.baselines.versions), slices.Clone(ongoing.baselines.subscribers)}
}

// sourcesAhead lists the sources that were written after their copies among the objects.
func (r *reconciler) sourcesAhead(ctx context.Context, objects map[string]object) (ahead []v1.ObjectReference) {
	for _, o := range objects {
		namespace, name, isCopy := strings.Cut(o.GetAnnotations()[kube.AnnotationReplicaOf], "/")
		if !isCopy {
			continue
		}
		source := v1.ObjectReference{Kind: o.kind, Namespace: namespace, Name: name}
		if isBefore(o.GetResourceVersion(), r.cluster.Version(ctx, source)) {
			ahead = append(ahead, source)
		}
	}
	return ahead
}
