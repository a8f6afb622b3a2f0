package kustomization

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

const (
	// contestedDelay is the wait before reading an object that has passed from one Kustomization to another.
	contestedDelay = 30 * time.Second
	// readDelay is the wait for a reconcile that is reading the same object.
	readDelay = 50 * time.Millisecond
)

// config is a Secret or ConfigMap as it was read. The zero value is one that does not exist.
type config struct {
	data map[string][]byte
	// secret is true of a Secret, and of a ConfigMap that may hold a store's values: an ExternalSecret's target, or a copy.
	secret bool
	// appliedBy is the Kustomization whose labels it has.
	appliedBy types.NamespacedName
}

// reading is what one Kustomization last saw of a config.
type reading struct {
	underWay  bool
	digest    [sha256.Size]byte
	appliedBy types.NamespacedName
}

func (c config) reading() reading {
	// A map of bytes always has a JSON form.
	text, _ := json.Marshal(c.data)
	return reading{digest: sha256.Sum256(text), appliedBy: c.appliedBy}
}

// readings tell a change of data from one of labels or annotations, which the watches of metadata cannot.
type readings struct {
	mutex    sync.Mutex
	byReader map[types.NamespacedName]map[v1.ObjectReference]reading
}

func (r *readings) set(reader types.NamespacedName, ref v1.ObjectReference, seen reading) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.byReader[reader] == nil {
		r.byReader[reader] = map[v1.ObjectReference]reading{}
	}
	r.byReader[reader][ref] = seen
}

// replace gives the earlier reading, if there is one, and leaves one that is under way.
func (r *readings) replace(reader types.NamespacedName, ref v1.ObjectReference, seen reading) (earlier reading, found bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if earlier, found = r.byReader[reader][ref]; found && !earlier.underWay {
		r.byReader[reader][ref] = seen
	}
	return earlier, found
}

func (r *readings) forget(reader types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.byReader, reader)
}

// config reads a Secret or, without its binaryData as in Flux, a ConfigMap.
func (p *pass) config(ctx context.Context, ref v1.ObjectReference) (config, error) {
	if p.buildsOnly {
		return p.readConfig(ctx, ref)
	}
	p.readings.set(p.key, ref, reading{underWay: true})
	read, err := p.readConfig(ctx, ref)
	p.readings.set(p.key, ref, read.reading())
	return read, err
}

func (p *pass) data(ctx context.Context, ref v1.ObjectReference) (map[string][]byte, error) {
	read, err := p.config(ctx, ref)
	return read.data, err
}

func (r *reconciler) readConfig(ctx context.Context, ref v1.ObjectReference) (config, error) {
	reader := r.cluster.GetAPIReader()
	if visible := r.cluster.Namespace == "" || r.cluster.Namespace == ref.Namespace; visible && r.options.Gates.CacheSecretsAndConfigMaps {
		reader = r.cluster.GetCache()
	}
	var secret corev1.Secret
	var configMap corev1.ConfigMap
	into := map[string]client.Object{v1.SecretKind: &secret, v1.ConfigMapKind: &configMap}[ref.Kind]
	if err := reader.Get(ctx, keyOf(ref), into); err != nil {
		return config{}, err
	}
	read := config{data: map[string][]byte{}, appliedBy: appliedBy(into)}
	read.secret = ref.Kind == v1.SecretKind || into.GetLabels()[v1.LabelManaged] == "true" || into.GetAnnotations()[kube.AnnotationReplicaOf] != ""
	maps.Copy(read.data, secret.Data)
	for key, text := range configMap.Data {
		read.data[key] = []byte(text)
	}
	return read, nil
}

// appliedBy names the Kustomization whose labels an object has, if any.
func appliedBy(object client.Object) types.NamespacedName {
	labels, prefix := object.GetLabels(), kustomizev1.GroupVersion.Group
	return types.NamespacedName{Namespace: labels[prefix+"/namespace"], Name: labels[prefix+"/name"]}
}

// watchConfigs adds a controller of its own, whose workers no health check holds.
func (r *reconciler) watchConfigs() error {
	comparing, err := controller.NewTyped("kustomization-configs", r.cluster.Manager, controller.TypedOptions[v1.ObjectReference]{
		Reconciler: reconcile.TypedFunc[v1.ObjectReference](r.compareConfig),
	})
	if err != nil {
		return err
	}
	for kind, watched := range map[string]client.Object{v1.SecretKind: &corev1.Secret{}, v1.ConfigMapKind: &corev1.ConfigMap{}} {
		if !r.options.Gates.CacheSecretsAndConfigMaps {
			if r.options.Gates.DisableConfigWatchers {
				continue
			}
			watched = kube.Metadata(corev1.SchemeGroupVersion.WithKind(kind))
		}
		changes := kube.TypedChanges(r.cluster, watched, func(queue workqueue.TypedRateLimitingInterface[v1.ObjectReference], change kube.Change) {
			if ref := change.Reference(kind); !r.options.Gates.DisableConfigWatchers && len(r.inputs.Of(ref)) > 0 {
				queue.Add(ref)
			}
		})
		if err := comparing.Watch(changes); err != nil {
			return err
		}
	}
	return nil
}

// compareConfig wakes the Kustomizations that have read other data. One that has read none has not got that far, and will.
func (r *reconciler) compareConfig(ctx context.Context, ref v1.ObjectReference) (result reconcile.Result, _ error) {
	read, err := r.readConfig(ctx, ref)
	if err != nil && !apierrors.IsNotFound(err) {
		return result, err
	}
	current := read.reading()
	for _, reader := range r.inputs.Of(ref) {
		switch earlier, found := r.readings.replace(reader, ref, current); {
		case earlier.underWay:
			result.RequeueAfter = readDelay
		case !found || earlier.digest == current.digest:
		case earlier.appliedBy.Name != "" && current.appliedBy.Name != "" && earlier.appliedBy != current.appliedBy:
			// Two Kustomizations that apply and read one object take it from each other, and would trigger each other for ever.
			r.running.wake(reader, endsNoWait)
			r.queue.AddAfter(reconcile.Request{NamespacedName: reader}, contestedDelay)
		default:
			r.wake(r.queue, reader, endsAllWaits)
		}
	}
	return result, nil
}
