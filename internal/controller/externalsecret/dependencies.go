package externalsecret

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/targets"
)

// dependencies are the objects that one ExternalSecret is woken by.
type dependencies struct {
	needs, settings, kept []v1.ObjectReference
	contents              contents
	// foreign means that a store or generator is of another controller class, and own that one names this controller's.
	foreign, own bool
}

// track notes what the ExternalSecret depends on. It gives its contents, and reports whether it is this controller's to serve.
// A store or generator that is missing shows later, when it is read.
func (r *reconciler) track(ctx context.Context, es *v1.ExternalSecret) (_ contents, served bool) {
	found := dependencies{contents: contents{templates: targets.TemplateSources(es)}}
	found.needs = slices.Clone(found.contents.templates)
	if group := kindOf(es.TargetReference()).Group; group != "" {
		found.needs = append(found.needs, crdsOf(group))
	}
	r.trackStores(ctx, es, &found)
	r.trackGenerators(ctx, es, &found)

	key := client.ObjectKeyFromObject(es)
	r.memory.of(key).setSettings(found.settings)
	r.needs.Set(key, slices.Concat(found.needs, found.settings)...)
	r.kept.Set(key, found.kept...)
	return found.contents, !found.foreign && (found.own || !r.options.Class.Required)
}

func (r *reconciler) trackStores(ctx context.Context, es *v1.ExternalSecret, found *dependencies) {
	if named := es.Spec.SecretStoreRef; r.options.Class.Required && named.Name != "" {
		// External Secrets Operator goes by this store even where no entry reads it.
		r.needs.Add(client.ObjectKeyFromObject(es), named.Reference(es.Namespace))
		found.needs = append(found.needs, named.Reference(es.Namespace))
		if store, err := r.cluster.Store(ctx, named.Reference(es.Namespace)); err == nil {
			found.own = stores.Serves(r.options.Class, store.StoreSpec().Controller)
		}
	}
	for _, named := range values.StoreRefs(&es.Spec) {
		ref := named.Reference(es.Namespace)
		r.needs.Add(client.ObjectKeyFromObject(es), ref)
		found.settings = append(found.settings, ref)
		store, err := r.cluster.Store(ctx, ref)
		if err != nil {
			continue
		}
		isOwn := stores.Serves(r.options.Class, store.StoreSpec().Controller)
		found.own, found.foreign = found.own || isOwn, found.foreign || !isOwn
		found.settings = append(found.settings, stores.Dependencies(store, es.Namespace)...)
		found.contents.files = append(found.contents.files, r.pool.Contents(store, es.Namespace)...)
		if len(store.StoreSpec().Conditions) > 0 {
			found.needs = append(found.needs, v1.ObjectReference{Kind: kube.NamespaceKind, Name: es.Namespace})
		}
	}
}

func (r *reconciler) trackGenerators(ctx context.Context, es *v1.ExternalSecret, found *dependencies) {
	for _, source := range generatedSources(es) {
		named := source.ref
		ref, err := r.options.Generators.Reference(named, es.Namespace)
		if err != nil {
			continue
		}
		r.needs.Add(client.ObjectKeyFromObject(es), ref)
		found.settings = append(found.settings, ref)
		if named.Keep {
			found.kept = append(found.kept, keptReference(es, named))
		}
		_, generator, _ := r.pipeline.Generator(ctx, es, named)
		found.own = found.own || generator.Class == r.options.Class.Name
		found.foreign = found.foreign || !stores.ServesGenerator(r.options.Class, generator.Class)
		if !named.Keep && generator.Fixed == nil {
			// Someone's edit of a shared template or file must not change a password ahead of its time.
			found.contents = contents{}
		}
		if generator.Login != nil {
			found.settings = append(found.settings, stores.CallersDependencies(&generator.Login.Provider, es.Namespace)...)
		}
	}
}

// storesOf gives the stores that an ExternalSecret reads. One that is missing shows later, when it is read.
func (r *reconciler) storesOf(ctx context.Context, es *v1.ExternalSecret) (found []v1.Store) {
	for _, ref := range values.StoreRefs(&es.Spec) {
		if store, err := r.cluster.Store(ctx, ref.Reference(es.Namespace)); err == nil {
			found = append(found, store)
		}
	}
	return found
}

// crdsOf stands for all the CRDs of a group: a kind that is not served yet does not tell its CRD's name.
func crdsOf(group string) v1.ObjectReference {
	return v1.ObjectReference{Kind: kube.CRDKind.Kind, Name: group}
}

func kindOf(target v1.TargetReference) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(target.APIVersion, target.Kind)
}

func targetObject(es *v1.ExternalSecret) v1.ObjectReference {
	return kube.TargetObject(es.Namespace, es.TargetReference())
}
