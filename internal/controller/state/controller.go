// Package state enforces StateReconcilers.
//
// Each generation of a rule has its own enforcer, with its own watches and workers, so that no rule can hold up another:
//
//	follow (list, watch, judge) → ledger (verdicts) → round (patch, ask, delete)
//	                                                → report (status, Events, metrics)
package state

import (
	"context"
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/kube"
)

// Options configures the controller.
type Options struct {
	// Home is the controller's own namespace, which a rule observes only by name.
	Home string
	// Concurrent is how many objects one rule acts on at once.
	Concurrent int
	Metrics    prometheus.Registerer
}

// controller keeps one enforcer running for each rule.
type controller struct {
	cluster  *kube.Cluster
	client   dynamic.Interface
	options  Options
	metrics  *metrics
	informer cache.Informer

	mutex   sync.Mutex
	running map[string]*run
	all     sync.WaitGroup
}

// run is one enforcer's lifetime.
type run struct {
	uid        types.UID
	generation int64
	stop       context.CancelFunc
	done       chan struct{}
}

// Add adds the controller to the manager of a cluster that sees all namespaces.
func Add(ctx context.Context, cluster *kube.Cluster, options Options) error {
	client, clientErr := cluster.As("", "")
	informer, informerErr := cluster.GetCache().GetInformer(ctx, kube.Metadata(datapiov1.GroupVersion.WithKind(datapiov1.StateReconcilerKind)))
	if err := errors.Join(clientErr, informerErr); err != nil {
		return err
	}
	return cluster.Add(&controller{
		cluster: cluster, client: client, options: options, metrics: newMetrics(options.Metrics), informer: informer, running: map[string]*run{},
	})
}

// Start enforces the rules until ctx ends. The manager calls it on the leader only.
func (c *controller) Start(ctx context.Context) error {
	_, err := c.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(rule any) { c.enforce(ctx, rule.(metav1.Object)) },
		UpdateFunc: func(_, rule any) { c.enforce(ctx, rule.(metav1.Object)) },
		DeleteFunc: func(rule any) {
			if name, err := toolscache.DeletionHandlingObjectToName(rule); err == nil {
				c.drop(name.Name)
			}
		},
	})
	if err != nil {
		return err
	}
	<-ctx.Done()
	// Once the lock has been free, no enforcer can start.
	c.mutex.Lock()
	clear(c.running)
	c.mutex.Unlock()
	c.all.Wait()
	return nil
}

// enforce replaces a rule's enforcer, unless it serves this generation already.
func (c *controller) enforce(ctx context.Context, rule metav1.Object) {
	name := rule.GetName()
	if rule.GetDeletionTimestamp() != nil {
		c.drop(name)
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	previous := c.running[name]
	if ctx.Err() != nil || previous != nil && previous.uid == rule.GetUID() && previous.generation == rule.GetGeneration() {
		return
	}
	if previous != nil {
		previous.stop()
	}

	ctx, stop := context.WithCancel(ctx)
	current := &run{uid: rule.GetUID(), generation: rule.GetGeneration(), stop: stop, done: make(chan struct{})}
	c.running[name] = current
	c.all.Go(func() {
		defer c.finish(name, current)
		if previous != nil {
			<-previous.done
		}
		c.newEnforcer(rule).run(ctx)
	})
}

func (c *controller) drop(name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if current := c.running[name]; current != nil {
		current.stop()
	}
}

func (c *controller) finish(name string, ended *run) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	ended.stop()
	close(ended.done)
	if c.running[name] == ended {
		delete(c.running, name)
		c.metrics.forget(name)
	}
}
