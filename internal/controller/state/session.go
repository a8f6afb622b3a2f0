package state

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/staterules"
)

// session is a rule at work, for as long as its watches last.
type session struct {
	*enforcer
	objects dynamic.NamespaceableResourceInterface
	scope   staterules.Scope
	results *results
	// refusesStrategic is set once the kind has turned out to be a custom resource.
	refusesStrategic atomic.Bool
}

// observe runs one session, and gives what ended it.
func (e *enforcer) observe(ctx context.Context) error {
	resource, err := e.cluster.Kinds.Resource(ctx, e.rule.Kind)
	if err != nil {
		return err
	}
	scope, err := e.rule.Scope(resource.Namespaced, e.options.Home)
	if err != nil {
		return &failure{datapiov1.ReasonInvalidRule, err.Error()}
	}
	s := &session{enforcer: e, objects: e.client.Resource(resource.GroupVersionResource), scope: scope, results: newResults(e.rule, e.report.stale)}
	defer s.results.close()

	group, ctx := errgroup.WithContext(ctx)
	// One namespace after the other, so that a long list of them does not load as many pages at once.
	for _, namespace := range scope.Namespaces() {
		watching := newSignal()
		objects := feed{objects: s.objects.Namespace(namespace), selector: e.rule.Selector.String(), changed: s.judge, gone: s.forget}
		group.Go(func() error { return objects.follow(ctx, watching) })
		select {
		case <-watching:
		case <-ctx.Done():
			return group.Wait()
		}
	}
	e.show(view{results: s.results})
	s.keepActing(ctx)
	return group.Wait()
}

func (s *session) judge(object *unstructured.Unstructured) {
	if s.scope.Includes(object) {
		s.results.record(objectVersion{toolscache.MetaObjectToName(object), object.GetUID(), object.GetResourceVersion()}, s.rule.Judge(object.Object))
	} else {
		s.forget(object)
	}
}

func (s *session) forget(object *unstructured.Unstructured) {
	s.results.forget(toolscache.MetaObjectToName(object))
}
