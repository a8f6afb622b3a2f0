package rollout

import (
	"context"
	"maps"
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
	// baselines hold the earliest version of each object, since it may change again before it is first read.
	baselines map[string]string
}

func (a *activity) note(kind string, change kube.Change) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	changed, now := change.Reference(kind), time.Now()
	if a.seen[changed] = now; !isMarked(change.After) {
		delete(a.seen, changed)
	}
	if a.byNamespace[changed.Namespace] == nil {
		a.byNamespace[changed.Namespace] = &burst{first: now, baselines: map[string]string{}}
	}
	ongoing, id := a.byNamespace[changed.Namespace], objectID(kind, changed.Name)
	if ongoing.last = now; ongoing.baselines[id] == "" {
		ongoing.baselines[id] = baseline(change)
	}
}

// baseline gives the version whose content counts as the first, for an object that has just got its mark.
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
func (a *activity) remainingWait(namespace string, ahead []v1.ObjectReference) (wait time.Duration, baselines map[string]string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	ongoing := a.byNamespace[namespace]
	if ongoing == nil {
		return 0, nil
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
	return wait, maps.Clone(ongoing.baselines)
}

// sourcesAhead lists the sources that were written after their copies among the objects.
func (r *reconciler) sourcesAhead(ctx context.Context, objects map[string]object) (ahead []v1.ObjectReference) {
	for _, o := range objects {
		namespace, name, isCopy := strings.Cut(o.Annotations[kube.AnnotationReplicaOf], "/")
		if !isCopy {
			continue
		}
		source := v1.ObjectReference{Kind: o.kind, Namespace: namespace, Name: name}
		if order, err := resourceversion.CompareResourceVersion(r.cluster.Version(ctx, source), o.ResourceVersion); err == nil && order > 0 {
			ahead = append(ahead, source)
		}
	}
	return ahead
}
