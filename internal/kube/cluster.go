// Package kube is the controllers' shared view of the cluster. It caches only the metadata of Secrets and ConfigMaps,
// and reads their contents live, so memory does not grow with what others store.
package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/api/generators/v1alpha1"
)

const (
	// readinessTimeout is within the second that a probe waits by default.
	readinessTimeout = 500 * time.Millisecond
	unsyncedShutdown = 2 * time.Second
)

// Cluster is a controller manager and the clients that its controllers share.
type Cluster struct {
	manager.Manager
	// Namespace is the only one that the controllers see. If it is empty they see all, and cluster-scoped objects too.
	Namespace string
	// Shard picks, by their labels, the objects that the controllers serve. Set it before Start.
	Shard labels.Selector
	// Writers is filled once ExternalSecrets are watched. The cache lacks most of those of other shards.
	Writers Writers
	// Core reads live.
	Core   corev1client.CoreV1Interface
	Kinds  *Kinds
	Events record.EventRecorder
	// EveryEvent is Events without its limit, for what a user must be able to look up.
	EveryEvent record.EventRecorder

	dynamic         dynamic.Interface
	externalSecrets rest.Interface
	broadcaster     record.EventBroadcaster
	flux            fluxSources
}

// Connect makes a Cluster whose controllers see one namespace or, if that is empty, all. It sets the options' scheme and cache.
func Connect(config *rest.Config, namespace string, options manager.Options) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// An admission webhook's warning can quote a value.
	config.WarningHandlerWithContext = rest.NoWarnings{}

	options.Scheme = runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(options.Scheme), v1.AddToScheme(options.Scheme), pushv1.AddToScheme(options.Scheme), v1alpha1.AddToScheme(options.Scheme)); err != nil {
		return nil, err
	}
	cluster := &Cluster{Namespace: namespace, Shard: labels.Everything()}
	informers := func(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if _, isExternalSecret := example.(*v1.ExternalSecret); isExternalSecret {
			source = cluster.shardSource(toolscache.ToListerWatcherWithContext(source))
		}
		return newInformer(source, example, resync, indexers)
	}
	options.Cache = cache.Options{NewInformer: informers, DefaultTransform: slim, ReaderFailOnMissingInformer: true, SyncPeriod: new(time.Duration(0))}
	options.NewCache = newCache
	if namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}

	protobuf := rest.CopyConfig(config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	core, coreErr := corev1client.NewForConfigAndClient(protobuf, mgr.GetHTTPClient())
	untyped, dynamicErr := dynamic.NewForConfigAndClient(config, mgr.GetHTTPClient())
	served, discoveryErr := discovery.NewDiscoveryClientForConfigAndClient(config, mgr.GetHTTPClient())
	externalSecrets, typedErr := apiutil.RESTClientForGVK(v1.GroupVersion.WithKind(v1.ExternalSecretKind), false, false,
		config, serializer.NewCodecFactory(options.Scheme), mgr.GetHTTPClient())
	if err := errors.Join(coreErr, dynamicErr, discoveryErr, typedErr); err != nil {
		return nil, err
	}

	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{SpamKeyFunc: spamKey}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	events := broadcaster.NewRecorder(options.Scheme, eventSource)
	cluster.Manager, cluster.Core, cluster.Kinds = mgr, core, NewKinds(served)
	cluster.Events, cluster.EveryEvent, cluster.broadcaster = limitEvents(events), events, broadcaster
	cluster.dynamic, cluster.externalSecrets = untyped, externalSecrets
	return cluster, nil
}

// Start runs the controllers until ctx ends.
func (c *Cluster) Start(ctx context.Context) error {
	defer c.broadcaster.Shutdown()
	if err := c.flux.start(ctx, c); err != nil {
		return err
	}
	synced, stopped := make(chan struct{}), make(chan error, 1)
	if err := c.Add(onEveryReplica(func() { close(synced) })); err != nil {
		return err
	}
	go func() { stopped <- c.Manager.Start(ctx) }()
	abandoned := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(unsyncedShutdown, func() { close(abandoned) }) })()
	select {
	case err := <-stopped:
		return err
	case <-synced:
		return <-stopped
	case <-abandoned:
		// The manager would go on waiting for a kind that it may not list. No controller has begun, so there is nothing to finish.
		return nil
	}
}

// onEveryReplica runs once the caches have synced, whether or not the process leads.
type onEveryReplica func()

func (run onEveryReplica) NeedLeaderElection() bool { return false }

func (run onEveryReplica) Start(context.Context) error {
	run()
	return nil
}

// CachesSynced is a readiness check. It fails while a kind that the controllers watch cannot be listed.
func (c *Cluster) CachesSynced(request *http.Request) error {
	ctx, cancel := context.WithTimeout(request.Context(), readinessTimeout)
	defer cancel()
	if !c.GetCache().WaitForCacheSync(ctx) {
		return errors.New("the caches have not synced")
	}
	return nil
}

// As gives a client that acts as a ServiceAccount or, if name is empty, as the controller.
func (c *Cluster) As(namespace, name string) (dynamic.Interface, error) {
	if name == "" {
		return c.dynamic, nil
	}
	account := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + namespace + ":" + name}
	impersonating := &http.Client{Transport: transport.NewImpersonatingRoundTripper(account, c.GetHTTPClient().Transport)}
	return dynamic.NewForConfigAndClient(c.GetConfig(), impersonating)
}
