package externalsecret

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// target is an object that an ExternalSecret writes or wrote, and the client that may reach it.
type target struct {
	ref      v1.TargetReference
	resource kube.Resource
	client   dynamic.ResourceInterface
}

// locate is the only maker of clients for targets. They reach the ExternalSecret's namespace and no other.
func (p *pass) locate(ctx context.Context, ref v1.TargetReference) (*target, error) {
	resource, err := p.cluster.Kinds.Resource(ctx, kindOf(ref))
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", ref.APIVersion, ref.Kind, err)
	}
	if !resource.Namespaced {
		return nil, fmt.Errorf("%s %w", resource.Kind, pipeline.ErrClusterScoped)
	}
	writer, err := p.cluster.As(p.es.Namespace, cmp.Or(p.es.Spec.Target.ServiceAccountName, p.options.DefaultServiceAccount))
	if err != nil {
		return nil, err
	}
	return &target{ref: ref, resource: resource, client: writer.Resource(resource.GroupVersionResource).Namespace(p.es.Namespace)}, nil
}

// read gives the live object, or nil if there is none.
func (t *target) read(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := t.client.Get(ctx, t.ref.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("spec.target: reading %s: %w", t.ref, err)
	}
	return live, nil
}

// isKeyValue reports whether the target is of a kind that the shared cache always watches.
func (t *target) isKeyValue() bool { return t.ref.IsSecret() || t.ref.IsConfigMap() }

// watchedVersion is the target's resourceVersion as far as the watches know.
func (p *pass) watchedVersion(ctx context.Context) string {
	if p.target.isKeyValue() {
		return p.cluster.Version(ctx, targetObject(p.es))
	}
	return p.watches.Version(p.key, p.es.Namespace, p.target.ref.Name)
}

// watchTarget has a kind that the shared cache lacks watched for as long as its drift is repaired at once.
func (p *pass) watchTarget(failure error) {
	waits := p.decision.action == wait && p.attempts.failure.count > 0
	refused := p.refused || waits && p.attempts.failure.refused
	if p.target == nil || p.target.isKeyValue() || !repairsAtOnce(p.es) && !refused {
		p.watches.Release(p.key)
		return
	}
	selection := kube.Selection{Resource: p.target.resource, Selector: v1.LabelManaged + "=true"}
	// A target that others must make, or fix, does not have the label yet.
	if refused || p.es.Spec.Target.Creation() == v1.CreationMerge && (failure != nil || waits || p.status.Conditions.Ready().Reason == v1.ReasonResourceMissing) {
		selection.Selector = ""
	}
	p.watches.Hold(p.key, selection)
}

func repairsAtOnce(es *v1.ExternalSecret) bool {
	policy := es.Spec.Target.Creation()
	return policy != v1.CreationOrphan && policy != v1.CreationNone
}
