package externalsecret

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
)

// A PushSecret may push a target to the key that its ExternalSecret reads. A change of such a target is then no drift, until it is in the store.

const (
	readerIndex = "status.readBack.externalSecret"
	// pushPatience is how long a sync waits for a healthy PushSecret before it says that it is held.
	pushPatience, pushRetry = 5 * time.Second, 200 * time.Millisecond
)

// errAwaitsPush starts a reconcile over in a moment, without counting as a failure.
var errAwaitsPush = errors.New("the target is about to be pushed")

// pusher is such a PushSecret.
type pusher struct {
	name string
	// pushed is the target's resourceVersion at its last push.
	pushed  string
	isReady bool
}

func readersOf(object client.Object) (names []string) {
	for _, back := range object.(*pushv1.PushSecret).Status.ReadBack {
		names = append(names, back.ExternalSecret)
	}
	return names
}

// findPushers must come before the stores are read, so that the read has what they have pushed.
func (p *pass) findPushers(ctx context.Context) error {
	ref := p.es.TargetReference()
	if !p.options.PushSecrets || !ref.IsSecret() || !p.history.wroteTarget() {
		return nil
	}
	var all pushv1.PushSecretList
	if err := p.cluster.GetCache().List(ctx, &all, client.InNamespace(p.es.Namespace), client.MatchingFields{readerIndex: p.es.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for _, ps := range all.Items {
		for _, back := range ps.Status.ReadBack {
			if back.ExternalSecret == p.es.Name && back.Source == ref.Name && ps.DeletionTimestamp == nil {
				p.pushers = append(p.pushers, pusher{ps.Name, back.Pushed, ps.Status.Conditions.Ready().Status == metav1.ConditionTrue})
				// A read that is shared with others may be from before the push.
				p.attempts.read = time.Now()
			}
		}
	}
	return nil
}

// laggingPusher gives one that has not pushed the target as it is, or nothing.
func (p *pass) laggingPusher() (found pusher) {
	for _, candidate := range p.pushers {
		if candidate.pushed != p.live.version() && (found.name == "" || candidate.name < found.name) {
			found = candidate
		}
	}
	return found
}

// awaitsPush spares a rotation a Warning for the moment that its push takes.
func (p *pass) awaitsPush(lagging pusher) bool {
	if wait := &p.attempts.pushWait; wait.version != p.live.version() {
		*wait = pushWait{p.live.version(), p.start}
	}
	return lagging.isReady && p.status.Hold == nil && p.start.Sub(p.attempts.pushWait.since) < pushPatience
}

// pushWait is since when a version of the target has waited for its push.
type pushWait struct {
	version string
	since   time.Time
}

func (r *reconciler) pushSecretChanged(queue kube.Queue, change kube.Change) {
	if change.Before == nil {
		return
	}
	for _, back := range change.Before.(*pushv1.PushSecret).Status.ReadBack {
		if after, exists := change.After.(*pushv1.PushSecret); !exists || !slices.Contains(after.Status.ReadBack, back) {
			r.wake(queue, types.NamespacedName{Namespace: change.Before.GetNamespace(), Name: back.ExternalSecret})
		}
	}
}
