package externalsecret

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/secrets/values"
)

// placeOf puts an ExternalSecret in one lane with those that read the same stores and generators.
func (r *reconciler) placeOf(ctx context.Context, request reconcile.Request) fairqueue.Place {
	es := &v1.ExternalSecret{}
	if r.cluster.GetCache().Get(ctx, request.NamespacedName, es, client.UnsafeDisableDeepCopy) != nil || es.DeletionTimestamp != nil {
		return fairqueue.Place{}
	}
	var sources []string
	for _, store := range values.StoreRefs(&es.Spec) {
		sources = append(sources, store.Reference(es.Namespace).String())
	}
	for _, source := range generatedSources(es) {
		if generator, err := r.options.Generators.Reference(source.ref, es.Namespace); err == nil {
			sources = append(sources, generator.String())
		}
	}
	return fairqueue.Place{Lane: strings.Join(sources, ","), Urgent: r.memory.of(request.NamespacedName).isUrgent()}
}
