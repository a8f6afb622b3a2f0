// Package externalsecret keeps the target of each ExternalSecret, of whatever kind, up to date with its stores.
package externalsecret

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/internal/secrets/notify"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
)

// syncTimeout bounds one reconcile, however many requests its stores need.
const syncTimeout = 5 * time.Minute

// Options configures the controller.
type Options struct {
	// Class is the controller class whose stores, and their ExternalSecrets, are served.
	Class      stores.Class
	Concurrent int
	Guard      pipeline.Guard
	// DefaultServiceAccount is impersonated for a target that names no ServiceAccount.
	DefaultServiceAccount string
	// Delimiters serve templates that name none.
	Delimiters v1.Delimiters
	// FirstRetry is the wait after a first failure, which doubles with each further one. By default, a second.
	FirstRetry     time.Duration
	Generators     generators.List
	FingerprintKey fingerprint.Key
	Metrics        prometheus.Registerer
	// PushSecrets says that the process may watch those.
	PushSecrets bool
	// Notifications, if set, brings what the refresh endpoint of any process is told.
	Notifications *notify.Follower
}

type reconciler struct {
	cluster   *kube.Cluster
	pool      *stores.Pool
	options   Options
	pipeline  pipeline.Pipeline
	metrics   *metrics.ExternalSecrets
	memory    memory
	schedules schedules
	emptied   missing.Counter
	lanes     *fairqueue.Lanes
	watches   *kube.Watches[types.NamespacedName]
	sightings versionSightings
	// needs are the objects whose change may fix a failure or call for a refresh.
	needs kube.Dependents[types.NamespacedName]
	// kept are the Secrets with generators' output. A sync that fails may write them, so their change ends no backoff.
	kept kube.Dependents[types.NamespacedName]

	notifications *notifications
	// hasWatchable means that a store which can be watched has been seen.
	hasWatchable     atomic.Bool
	interestsChanged nudge
}

// Add adds the controller to the cluster's manager.
func Add(ctx context.Context, cluster *kube.Cluster, pool *stores.Pool, options Options) error {
	r := &reconciler{cluster: cluster, pool: pool, options: options, metrics: metrics.NewExternalSecrets(options.Metrics)}
	r.pipeline = pipeline.Pipeline{Environment: pipeline.Cluster{Cluster: cluster, Pool: pool}, Guard: options.Guard, Generators: options.Generators, Delimiters: options.Delimiters}
	// This fails at once without the CRD, and has a replica that does not lead keep its cache warm.
	if _, err := cluster.GetCache().GetInformer(ctx, &v1.ExternalSecret{}); err != nil {
		return err
	}
	if options.PushSecrets {
		if err := cluster.GetFieldIndexer().IndexField(ctx, &pushv1.PushSecret{}, readerIndex, readersOf); err != nil {
			return err
		}
	}
	r.notifications, r.interestsChanged = newNotifications(r), make(nudge, 1)
	if err := cluster.Add(r.notifications); err != nil {
		return err
	}
	r.lanes = &fairqueue.Lanes{Reconciler: r, PlaceOf: r.placeOf, Width: options.Concurrent}
	syncer, err := r.lanes.Controller("externalsecret", cluster.Manager)
	if err != nil {
		return err
	}
	return kube.Watch(syncer, r.sources())
}
