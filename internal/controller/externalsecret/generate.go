package externalsecret

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/generators"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/pkg/providers"
)

const revokeTimeout = 10 * time.Second

// generated is the output of a generator, and when it must be replaced.
type generated struct {
	providers.Generated
	// renewal is zero for values that do not expire.
	renewal time.Time
}

// Generate implements values.Sources.
func (p *pass) Generate(ctx context.Context, entry int, ref v1.GeneratorRef) (map[string][]byte, error) {
	produce := p.generate
	if ref.Keep {
		produce = func(ctx context.Context, ref v1.GeneratorRef) (generated, error) { return p.keep(ctx, entry, ref) }
	}
	output, err := produce(ctx, ref)
	if err != nil {
		return nil, err
	}
	p.generated = append(p.generated, output)
	return output.Data, nil
}

func (p *pass) generate(ctx context.Context, ref v1.GeneratorRef) (generated, error) {
	object, definition, err := p.generator(ctx, p.es, ref)
	if err != nil {
		return generated{}, err
	}
	start := time.Now()
	made, err := generators.Run(ctx, definition, p.pool.CallersCredentials(p.es.Namespace), p.options.VaultGenerator)
	if err != nil {
		return generated{}, fmt.Errorf("%s: %w", object, err)
	}
	output := generated{Generated: made}
	if made.Lifetime > 0 {
		// The last third is for retries, and for pods to pick up the new values.
		output.renewal = start.Add(max(made.Lifetime*2/3, shortestInterval))
	}
	return output, nil
}

// generator reads a generator from the cache. The reference is set even if the object does not exist.
func (r *reconciler) generator(ctx context.Context, es *v1.ExternalSecret, ref v1.GeneratorRef) (v1.ObjectReference, v1alpha1.ClusterGeneratorSpec, error) {
	object, err := generators.Reference(ref, es.Namespace)
	if err != nil {
		return object, v1alpha1.ClusterGeneratorSpec{}, err
	}
	found := generators.Kinds()[object.Kind]
	err = r.cluster.Cached(ctx, object, found)
	return object, found.Definition(), err
}

// revokeUnused gives up the leases of generated values that reached no target.
func (p *pass) revokeUnused(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	for _, output := range p.generated {
		if output.Revoke != nil && !p.delivered {
			if err := output.Revoke(ctx); err != nil {
				log.FromContext(ctx).Info("an unused lease could not be revoked, and stays until it expires", "cause", kube.Message(err.Error()))
			}
		}
	}
}

// renewal is when the first of the generated values must be replaced. It is zero if none must, or the policies forbid it.
func (p *pass) renewal() time.Time {
	var first time.Time
	if target := &p.es.Spec.Target; target.UpdatePolicy == v1.UpdateIfNotExists || target.Immutable && target.UpdatePolicy != v1.UpdateRecreate {
		return first
	}
	for _, output := range p.generated {
		first = sooner(first, output.renewal)
	}
	return first
}

func generatorRefs(es *v1.ExternalSecret) []v1.GeneratorRef {
	var refs []v1.GeneratorRef
	for _, entry := range es.Spec.DataFrom {
		if entry.SourceRef != nil && entry.SourceRef.GeneratorRef != nil {
			refs = append(refs, *entry.SourceRef.GeneratorRef)
		}
	}
	return refs
}
