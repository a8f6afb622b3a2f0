// Package fairqueue keeps a store that hangs from holding up the users of other stores.
//
// A reconcile that has waited on a store for a moment gives its worker back, and goes on by itself.
// Each store has a lane, which bounds how many of them do so. The rest wait in line there, and take no worker meanwhile.
package fairqueue

import (
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"inlay.dev/inlay/internal/kube"
)

// Place is where a request waits while its store is slow.
type Place struct {
	// Lane names the stores that the request may read. It is empty for one that reads none, which never waits.
	Lane string
	// Urgent goes ahead of the rest of its lane.
	Urgent bool
}

// Lanes runs a reconciler.
type Lanes struct {
	Reconciler reconcile.Reconciler
	// PlaceOf, if set, sorts requests into lanes.
	PlaceOf func(context.Context, reconcile.Request) Place
	// Width is the number of workers, and the most reconciles in one lane.
	Width int

	queue    priorityqueue.PriorityQueue[reconcile.Request]
	detached sync.WaitGroup

	mutex   sync.Mutex
	stopped bool
	running map[reconcile.Request]*run
	lanes   map[string]*lane
	// waiting holds those in a line, and called those for whom a slot is kept until a worker takes them.
	waiting map[reconcile.Request]Place
	called  map[reconcile.Request]string
}

type lane struct {
	taken int
	// A line may hold requests that have since left it.
	urgent, others []reconcile.Request
}

// Controller adds a controller that runs the lanes to a manager, which then waits for every reconcile when it stops.
func (l *Lanes) Controller(name string, mgr manager.Manager) (controller.Controller, error) {
	l.Width = max(l.Width, 1)
	l.running, l.lanes = map[reconcile.Request]*run{}, map[string]*lane{}
	l.waiting, l.called = map[reconcile.Request]Place{}, map[reconcile.Request]string{}
	made, err := controller.New(name, mgr, controller.Options{Reconciler: reconcile.Func(l.reconcile), MaxConcurrentReconciles: l.Width, UsePriorityQueue: new(true)})
	if err != nil {
		return nil, err
	}
	if err := mgr.Add(manager.RunnableFunc(l.drain)); err != nil {
		return nil, err
	}
	return made, made.Watch(source.Func(func(_ context.Context, queue kube.Queue) error {
		l.queue = queue.(priorityqueue.PriorityQueue[reconcile.Request])
		return nil
	}))
}

func (l *Lanes) drain(ctx context.Context) error {
	<-ctx.Done()
	l.mutex.Lock()
	l.stopped = true
	l.mutex.Unlock()
	l.detached.Wait()
	return nil
}

func (l *Lanes) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var place Place
	if l.PlaceOf != nil {
		place = l.PlaceOf(ctx, request)
	}
	started := l.tryStart(request, place)
	if started == nil {
		return reconcile.Result{}, nil
	}
	go l.work(context.WithValue(ctx, runKey{}, started), request, started)
	outcome := <-started.outcome
	return outcome.result, outcome.err
}

// tryStart gives nil for a request that must wait: for its earlier reconcile, or for its lane.
func (l *Lanes) tryStart(request reconcile.Request, place Place) *run {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if earlier := l.running[request]; earlier != nil {
		earlier.again = true
		return nil
	}
	kept, wasCalled := l.called[request]
	delete(l.called, request)
	if !wasCalled || kept != place.Lane {
		l.leave(kept)
		if !l.enter(request, place) {
			return nil
		}
	}
	delete(l.waiting, request)
	l.running[request] = &run{lanes: l, lane: place.Lane, outcome: make(chan outcome, 1)}
	return l.running[request]
}

func (l *Lanes) enter(request reconcile.Request, place Place) bool {
	if place.Lane == "" {
		return true
	}
	if l.lanes[place.Lane] == nil {
		l.lanes[place.Lane] = &lane{}
	}
	switch entered := l.lanes[place.Lane]; {
	case entered.taken < l.Width:
		entered.taken++
		return true
	case l.waiting[request] == place:
	case place.Urgent:
		entered.urgent = append(entered.urgent, request)
	default:
		entered.others = append(entered.others, request)
	}
	l.waiting[request] = place
	return false
}

// leave passes a slot on to the first in line.
func (l *Lanes) leave(name string) {
	left := l.lanes[name]
	if left == nil {
		return
	}
	for _, line := range []*[]reconcile.Request{&left.urgent, &left.others} {
		for len(*line) > 0 {
			next := (*line)[0]
			if *line = (*line)[1:]; l.waiting[next].Lane == name {
				delete(l.waiting, next)
				l.called[next] = name
				// It has waited its turn once, and its slot is idle until it runs.
				kube.Enqueue(l.queue, next, kube.PriorityChanged)
				return
			}
		}
	}
	if left.taken--; left.taken == 0 {
		delete(l.lanes, name)
	}
}

func (l *Lanes) work(ctx context.Context, request reconcile.Request, current *run) {
	var ended outcome
	defer func() {
		if cause := recover(); cause != nil {
			ended = outcome{err: fmt.Errorf("panic: %v", cause)}
		}
		if !l.finish(request, current) {
			current.outcome <- ended
			return
		}
		defer l.detached.Done()
		l.requeue(ctx, request, ended)
	}()
	ended.result, ended.err = l.Reconciler.Reconcile(ctx, request)
}

func (l *Lanes) finish(request reconcile.Request, current *run) (detached bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.running, request)
	l.leave(current.lane)
	if current.again {
		kube.Enqueue(l.queue, request, kube.PriorityWoken)
	}
	return current.detached
}

// requeue does with an outcome what the worker would have done.
func (l *Lanes) requeue(ctx context.Context, request reconcile.Request, ended outcome) {
	if ended.err != nil {
		log.FromContext(ctx).Error(ended.err, "Reconciler error")
		l.queue.AddWithOpts(priorityqueue.AddOpts{After: retryDetached}, request)
	} else if ended.result.RequeueAfter > 0 {
		l.queue.AddWithOpts(priorityqueue.AddOpts{After: ended.result.RequeueAfter, Priority: ended.result.Priority}, request)
	}
}
