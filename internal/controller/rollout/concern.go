package rollout

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/uses"
)

// listWorkloads gives those that a change concerns or that have a queued restart, and have not opted out. They are read live.
func (p *pass) listWorkloads(ctx context.Context, changes []change) ([]workload, error) {
	concerned := func(w workload) bool {
		_, queued := p.state.Restarts[w.id()]
		return (queued || len(p.concerning(w, changes)) > 0) && w.DeletionTimestamp == nil && w.obstacle == "" && !p.optsOut(w)
	}
	kinds := appsKinds
	if p.subscribers.hasArgoRollouts(p.namespace) {
		kinds = append(slices.Clone(kinds), argoKind)
	}
	var all []workload
	for _, kind := range kinds {
		listed, err := p.workloads.list(ctx, kind, p.namespace, metav1.ListOptions{}, concerned)
		if crdHasGone := kind == argoKind && apierrors.IsNotFound(err); err != nil && !crdHasGone {
			return nil, err
		}
		all = append(all, listed...)
	}
	return all, nil
}

// concerning picks the changes that call for a workload's restart, by the object's mark or by the workload's own annotations.
func (p *pass) concerning(w workload, changes []change) (picked []change) {
	s, used := subscriptionOf(w), uses.Contents(&w.template.Spec)
	for _, c := range changes {
		asked := s.asksFor(c.object)
		byMark := isMarked(c) && used.Has(c.kind, c.GetName()) && (asked || !s.byKind[c.kind].Exempt)
		restarts := byMark
		if p.options.ReloaderAnnotations {
			restarts = asked || byMark && !s.forbids(c.object)
		}
		if restarts {
			picked = append(picked, c)
		}
	}
	return picked
}

// optsOut takes a value that it cannot understand for a no, since a restart cannot be taken back.
func (p *pass) optsOut(w workload) bool {
	for _, entries := range []map[string]string{w.Annotations, w.Labels, w.template.Annotations, w.template.Labels} {
		switch word(entries, v1.AnnotationRollout) {
		case "", "true":
			continue
		case "false":
		default:
			p.cluster.Events.Eventf(w.subject(), corev1.EventTypeWarning, reasonInvalid, `not restarted: %s must be "true" or "false"`, v1.AnnotationRollout)
		}
		return true
	}
	return false
}
