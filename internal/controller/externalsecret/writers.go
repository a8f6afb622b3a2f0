package externalsecret

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const targetIndex = "target"

// indexByTarget leaves out the many that are named as their targets, and so can be found by name.
func indexByTarget(object client.Object) []string {
	if target := targetObject(object.(*v1.ExternalSecret)); target.Name != object.GetName() {
		return []string{target.String()}
	}
	return nil
}

// writersOf lists, from the cache, the ExternalSecrets of every shard whose target is an object.
func (r *reconciler) writersOf(ctx context.Context, target v1.ObjectReference) (writers []*v1.ExternalSecret, _ error) {
	var indexed v1.ExternalSecretList
	namesake := &v1.ExternalSecret{}
	if err := cmp.Or(
		r.cluster.GetCache().List(ctx, &indexed, client.InNamespace(target.Namespace), client.MatchingFields{targetIndex: target.String()}, client.UnsafeDisableDeepCopy),
		client.IgnoreNotFound(r.cluster.GetCache().Get(ctx, client.ObjectKey{Namespace: target.Namespace, Name: target.Name}, namesake, client.UnsafeDisableDeepCopy)),
	); err != nil {
		return nil, err
	}
	if targetObject(namesake) == target {
		writers = append(writers, namesake)
	}
	for i := range indexed.Items {
		writers = append(writers, &indexed.Items[i])
	}
	return writers, nil
}

// otherWriters lists the other ExternalSecrets that write to the target.
func (p *pass) otherWriters(ctx context.Context) (others []*v1.ExternalSecret, _ error) {
	writers, err := p.writersOf(ctx, targetObject(p.es))
	for _, cached := range writers {
		if cached.Name == p.es.Name {
			continue
		}
		switch writer, err := p.cluster.Whole(ctx, cached); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, err
		case !p.es.Replaces(writer) && writer.DeletionTimestamp == nil && writer.Spec.Target.Creation() != v1.CreationNone:
			others = append(others, writer)
		}
	}
	slices.SortFunc(others, func(a, b *v1.ExternalSecret) int { return cmp.Compare(a.Name, b.Name) })
	return others, err
}

// ownWriters names this shard's writers of an object, for a watch that must wake them.
func (r *reconciler) ownWriters(object v1.ObjectReference) (keys []client.ObjectKey) {
	if object.Namespace == "" {
		return nil
	}
	// Reading the cache fails only at a shutdown.
	writers, _ := r.writersOf(context.Background(), object)
	for _, writer := range writers {
		if r.cluster.InShard(writer) {
			keys = append(keys, client.ObjectKeyFromObject(writer))
		}
	}
	return keys
}
