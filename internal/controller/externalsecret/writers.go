package externalsecret

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// otherWriters lists the other ExternalSecrets, of every shard, that write to the target.
func (p *pass) otherWriters(ctx context.Context) (others []*v1.ExternalSecret, _ error) {
	target := targetObject(p.es)
	for _, named := range p.cluster.Writers.Of(target) {
		if named.ObjectKey == p.key {
			continue
		}
		switch writer, err := p.cluster.ExternalSecret(ctx, named.ObjectKey); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, err
		case targetObject(writer) == target && !p.es.Replaces(writer) && writer.DeletionTimestamp == nil && writer.Spec.Target.Creation() != v1.CreationNone:
			others = append(others, writer)
		}
	}
	return others, nil
}

// ownWriters names this shard's writers of an object, for a watch that must wake them.
func (r *reconciler) ownWriters(object v1.ObjectReference) (keys []client.ObjectKey) {
	for _, writer := range r.cluster.Writers.Of(object) {
		if writer.InShard {
			keys = append(keys, writer.ObjectKey)
		}
	}
	return keys
}
