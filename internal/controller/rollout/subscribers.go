package rollout

import (
	"context"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"inlay.dev/inlay/internal/kube"
)

// subscribers knows what the workloads ask for, so that no other object is read. It stays empty without ReloaderAnnotations.
type subscribers struct {
	// synced is set before the first pass.
	synced []toolscache.InformerSynced

	mutex sync.RWMutex
	// byNamespace has the active subscribers and all Argo Rollouts, by the workload's id.
	byNamespace map[string]map[string]*summary
}

// set stores a workload's summary or, given nil, forgets it.
func (s *subscribers) set(namespace, id string, known *summary) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known == nil || !known.isActive() && known.subject.Kind != argoKind {
		if delete(s.byNamespace[namespace], id); len(s.byNamespace[namespace]) == 0 {
			delete(s.byNamespace, namespace)
		}
		return
	}
	if s.byNamespace[namespace] == nil {
		s.byNamespace[namespace] = map[string]*summary{}
	}
	s.byNamespace[namespace][id] = known
}

func (s *subscribers) anyIn(namespace string, test func(*summary) bool) bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	for _, known := range s.byNamespace[namespace] {
		if test(known) {
			return true
		}
	}
	return false
}

func (s *subscribers) hasArgoRollouts(namespace string) bool {
	return s.anyIn(namespace, func(known *summary) bool { return known.subject.Kind == argoKind })
}

// await holds a pass back until every workload is known. Before that it would drop records that are still needed, and the changes with them.
func (s *subscribers) await(ctx context.Context) error {
	toolscache.WaitForCacheSync(ctx.Done(), s.synced...)
	return ctx.Err()
}

// isTracked reports whether a change to an object could restart anything.
func (r *reconciler) isTracked(o object) bool {
	return o.Object != nil && (isMarked(o) || r.subscribers.anyIn(o.GetNamespace(), func(known *summary) bool { return known.asksFor(o) }))
}

// followWorkloads keeps the subscribers up to date.
func (r *reconciler) followWorkloads(watches workloadWatches, queue kube.Queue) error {
	for _, informer := range watches {
		handler, err := informer.AddEventHandler(onSummary(func(before, after *summary, initial bool) { r.workloadChanged(queue, before, after, initial) }))
		if err != nil {
			return err
		}
		r.subscribers.synced = append(r.subscribers.synced, handler.HasSynced)
	}
	return nil
}

func (r *reconciler) workloadChanged(queue kube.Queue, before, after *summary, initial bool) {
	var was, is subscription
	known := after
	if before != nil {
		was, known = before.subscription, before
	}
	if after != nil {
		is = after.subscription
	}
	for _, problem := range is.problems {
		if !slices.Contains(was.problems, problem) {
			r.cluster.Events.Event(after.subject, corev1.EventTypeWarning, reasonInvalid, problem)
		}
	}
	changed := (was.isActive() || is.isActive()) && !reflect.DeepEqual(was, is)
	// What changed before the controller began was Reloader's to act on, or has a record.
	if changed && is.isActive() && !initial {
		r.activity.noteSubscriber(after)
	}
	r.subscribers.set(known.Namespace, objectID(known.subject.Kind, known.Name), after)
	if changed {
		queue.Add(requestFor(known.Namespace))
	}
}
