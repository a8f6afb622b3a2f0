package kustomization

import (
	"context"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/remote/workloadidentity"
)

func (r *reconciler) watch() error {
	if err := r.watchConfigs(); err != nil {
		return err
	}
	sources := []source.Source{
		r.cluster.Changes(&kustomizev1.Kustomization{}, r.kustomizationChanged),
		source.Func(func(_ context.Context, queue kube.Queue) error {
			r.queue = queue
			return nil
		}),
	}
	if r.options.Gates.ObjectLevelWorkloadIdentity {
		accounts := kube.Metadata(corev1.SchemeGroupVersion.WithKind(v1.ServiceAccountKind))
		sources = append(sources, r.cluster.Changes(accounts, func(queue kube.Queue, change kube.Change) {
			r.wakeReaders(queue, change.Reference(v1.ServiceAccountKind), endsNoWait)
		}))
	}
	for _, kind := range r.sourceKinds() {
		if _, err := r.watchSources(artifact.SourceAPI.WithKind(kind)); err != nil {
			return err
		}
	}
	return kube.Watch(r.controller, sources)
}

// watchSources begins to watch a kind as soon as the cluster serves it, since few clusters have the CRDs of all.
func (r *reconciler) watchSources(kind schema.GroupVersionKind) (served bool, err error) {
	if served, err = serves(r.cluster, kind); !served {
		return false, err
	}
	if _, begun := r.watchedSources.LoadOrStore(kind, true); begun {
		return true, nil
	}
	return true, r.controller.Watch(r.cluster.Changes(empty(kind), func(queue kube.Queue, change kube.Change) {
		if change.Before == nil || change.After == nil || offered(change.Before) != offered(change.After) {
			r.wakeReaders(queue, change.Reference(kind.Kind), r.revisionInterruption(change))
		}
	}))
}

func (r *reconciler) revisionInterruption(change kube.Change) interruption {
	switch {
	case change.Initial:
		return endsNoWait
	case r.options.Gates.CancelHealthCheckOnNewRevision:
		return endsAllWaits
	}
	return endsApplyWaits
}

// offered tells one artifact of a source from another.
func offered(source client.Object) [3]string {
	current, _ := artifact.Of(source.(*unstructured.Unstructured))
	return [...]string{current.Revision, current.Digest, current.URL}
}

func (r *reconciler) kustomizationChanged(queue kube.Queue, change kube.Change) {
	key := client.ObjectKeyFromObject(change.Object())
	switch current := change.Object().(*kustomizev1.Kustomization); {
	// To suspend is to let the reconcile under way be the last, and not to leave its outcome unknown.
	case change.SpecChanged() && change.Before != nil && (!current.Spec.Suspend || current.DeletionTimestamp != nil):
		r.wake(queue, key, endsAllWaits)
	case change.MetadataChanged() && !current.Spec.Suspend &&
		change.Before.GetAnnotations()[meta.ReconcileRequestAnnotation] != current.Annotations[meta.ReconcileRequestAnnotation]:
		r.wake(queue, key, r.revisionInterruption(change))
	case change.SpecChanged() || change.MetadataChanged():
		r.wake(queue, key, endsNoWait)
	}
	// A readyExpr can look at any field. A dependant that finds nothing new writes nothing, so two cannot trigger each other for ever.
	for _, dependant := range r.awaited.Of(change.Reference(kustomizev1.KustomizationKind)) {
		r.wake(queue, dependant, endsNoWait)
	}
}

func (r *reconciler) wakeReaders(queue kube.Queue, changed v1.ObjectReference, how interruption) {
	for _, reader := range r.inputs.Of(changed) {
		r.wake(queue, reader, how)
	}
}

func (r *reconciler) wake(queue kube.Queue, key types.NamespacedName, how interruption) {
	r.running.wake(key, how)
	queue.Add(reconcile.Request{NamespacedName: key})
}

// references lists what a Kustomization reads, whether it exists or not.
func (p *pass) references() []v1.ObjectReference {
	spec := &p.object.Spec
	references := []v1.ObjectReference{sourceOf(p.object)}
	if spec.PostBuild != nil {
		for _, from := range spec.PostBuild.SubstituteFrom {
			references = append(references, p.local(from.Kind, from.Name))
		}
	}
	if keys, named := p.keysSecret(); named {
		references = append(references, keys)
	}
	if vaults, named := p.vaultConfigMap(); named {
		references = append(references, vaults)
	}
	if spec.KubeConfig != nil && spec.KubeConfig.SecretRef != nil {
		references = append(references, p.local(v1.SecretKind, spec.KubeConfig.SecretRef.Name))
	}
	if spec.KubeConfig != nil && spec.KubeConfig.ConfigMapRef != nil {
		references = append(references, p.local(v1.ConfigMapKind, spec.KubeConfig.ConfigMapRef.Name))
	}
	return references
}

// identity gives a ServiceAccount of the Kustomization's namespace for logging in, and watches it.
func (p *pass) identity(name string, audiences []string) *workloadidentity.Account {
	account := p.local(v1.ServiceAccountKind, name)
	if !p.buildsOnly {
		p.inputs.Add(p.key, account)
	}
	return p.tokens.account(account, audiences)
}

func (p *pass) local(kind, name string) v1.ObjectReference {
	return v1.ObjectReference{Kind: kind, Namespace: p.object.Namespace, Name: name}
}

func empty(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}
