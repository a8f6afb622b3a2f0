// Package state enforces StateReconcilers.
//
// Each generation of a rule has its own enforcer, with its own watches and workers, so that no rule can hold up another:
//
//	follow (list, watch, judge) → results → remediate (patch, ask), delete or hold
//	                                                → report (status, Events, metrics)
package state

import (
	"context"
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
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
	cluster *kube.Cluster
	client  dynamic.Interface
	options Options
	metrics *metrics

	mutex   sync.Mutex
	running map[string]*run
	all     sync.WaitGroup
}

// run is one enforcer's lifetime.
type run struct {
	uid        types.UID
	generation int64
	// applied is kubectl's record of the manifest, which decides with the spec whether the rule is valid.
	applied string
	// confirm is the latest value of the annotation, and stale makes the enforcer look at it.
	confirm string
	stale   signal
	stop    context.CancelFunc
	done    chan struct{}
}

// Add adds the controller to the manager of a cluster that sees all namespaces.
func Add(ctx context.Context, cluster *kube.Cluster, options Options) error {
	client, clientErr := cluster.As("", "")
	// The informer fails without the CRD, and keeps the process from being ready until it may list the rules.
	_, informerErr := cluster.GetCache().GetInformer(ctx, kube.Metadata(datapiov1.GroupVersion.WithKind(datapiov1.StateReconcilerKind)))
	if err := errors.Join(clientErr, informerErr); err != nil {
		return err
	}
	return cluster.Add(&controller{
		cluster: cluster, client: client, options: options, metrics: newMetrics(options.Metrics), running: map[string]*run{},
	})
}

func (c *controller) stateReconcilers() dynamic.ResourceInterface {
	return c.client.Resource(datapiov1.GroupVersion.WithResource("statereconcilers"))
}

// Start enforces the rules until ctx ends. The manager calls it on the leader only.
func (c *controller) Start(ctx context.Context) error {
	for logged := false; ; logged = true {
		watching := newSignal()
		err := c.followRules(ctx, watching)
		if !sleep(ctx, firstRetry) {
			return nil
		}
		if watching.lower() || !logged {
			c.cluster.GetLogger().Error(err, "the rules cannot be watched, and none acts until they can", "controller", "state")
		}
	}
}

// followRules enforces the rules for as long as it can see them change. An informer would hide a broken watch, and leave an old rule at work.
func (c *controller) followRules(ctx context.Context, watching signal) error {
	defer c.all.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return feed{
		objects: c.stateReconcilers(),
		changed: func(rule *unstructured.Unstructured) { c.enforce(ctx, rule) },
		gone:    func(rule *unstructured.Unstructured) { c.drop(rule.GetName()) },
	}.follow(ctx, watching)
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
	applied, confirm := rule.GetAnnotations()[corev1.LastAppliedConfigAnnotation], rule.GetAnnotations()[v1.AnnotationConfirm]
	if previous != nil && previous.uid == rule.GetUID() && previous.generation == rule.GetGeneration() && previous.applied == applied {
		if previous.confirm != confirm {
			previous.confirm = confirm
			previous.stale.raise()
		}
		return
	}
	if previous != nil {
		previous.stop()
	}

	ctx, stop := context.WithCancel(ctx)
	next := c.newEnforcer(rule)
	current := &run{
		uid: rule.GetUID(), generation: rule.GetGeneration(), applied: applied, confirm: confirm,
		stale: next.report.stale, stop: stop, done: make(chan struct{}),
	}
	c.running[name] = current
	c.all.Go(func() {
		defer c.finish(name, current)
		if previous != nil {
			<-previous.done
		}
		next.run(ctx)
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
