package state

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/rules"
)

const (
	// pageSize bounds the objects that are in memory at once. An informer would hold a whole list.
	pageSize        = 250
	minWatchSeconds = 300
)

// session is a rule at work, for as long as its watches last.
type session struct {
	*enforcer
	objects dynamic.NamespaceableResourceInterface
	scope   rules.Scope
	ledger  *ledger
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
	s := &session{enforcer: e, objects: e.client.Resource(resource.GroupVersionResource), scope: scope, ledger: newLedger(e.rule, e.report.stale)}
	defer s.ledger.close()

	group, ctx := errgroup.WithContext(ctx)
	// One namespace after the other, so that a long list of them does not load as many pages at once.
	for _, namespace := range scope.Namespaces() {
		watching := newSignal()
		group.Go(func() error { return s.follow(ctx, s.objects.Namespace(namespace), watching) })
		select {
		case <-watching:
		case <-ctx.Done():
			return group.Wait()
		}
	}
	e.show(view{ledger: s.ledger})
	s.keepActing(ctx)
	return group.Wait()
}

// follow judges every object, then every change. It ends only with an error.
func (s *session) follow(ctx context.Context, objects dynamic.ResourceInterface, watching signal) error {
	version, err := s.list(ctx, objects)
	for err == nil {
		began := time.Now()
		version, err = s.watch(ctx, objects, version, watching)
		if err == nil && !sleep(ctx, firstRetry-time.Since(began)) {
			err = ctx.Err()
		}
	}
	return err
}

func (s *session) list(ctx context.Context, objects dynamic.ResourceInterface) (version string, err error) {
	options := metav1.ListOptions{LabelSelector: s.rule.Selector.String(), Limit: pageSize}
	for {
		page, err := objects.List(ctx, options)
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			s.judge(&page.Items[i])
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

// watch gives the version to go on from, once the server has closed the watch.
func (s *session) watch(ctx context.Context, objects dynamic.ResourceInterface, version string, watching signal) (string, error) {
	changes, err := objects.Watch(ctx, metav1.ListOptions{
		LabelSelector: s.rule.Selector.String(), ResourceVersion: version, AllowWatchBookmarks: true,
		TimeoutSeconds: new(minWatchSeconds + rand.Int64N(minWatchSeconds)),
	})
	if err != nil {
		return "", err
	}
	defer changes.Stop()
	watching.raise()
	for change := range changes.ResultChan() {
		object, isObject := change.Object.(*unstructured.Unstructured)
		switch {
		case change.Type == watch.Error || !isObject:
			return "", apierrors.FromObject(change.Object)
		case change.Type == watch.Deleted:
			s.ledger.forget(keyOf(object))
		case change.Type != watch.Bookmark:
			s.judge(object)
		}
		version = object.GetResourceVersion()
	}
	return version, ctx.Err()
}

func (s *session) judge(object *unstructured.Unstructured) {
	if s.scope.Includes(object) {
		s.ledger.record(judged{keyOf(object), object.GetUID(), object.GetResourceVersion()}, s.rule.Judge(object.Object))
	} else {
		s.ledger.forget(keyOf(object))
	}
}
