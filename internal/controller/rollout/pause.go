package rollout

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"inlay.dev/inlay/internal/kube"
)

// pausePeriod is zero for a workload that wants no pause, or whose period is not valid.
func pausePeriod(w workload) (period time.Duration, valid bool) {
	text, has := w.Annotations[periodKey]
	if !has || w.kind != deploymentKind {
		return 0, true
	}
	if period, err := time.ParseDuration(text); err == nil && period >= 0 {
		return period, true
	}
	return 0, false
}

// pauseEnd goes by the Deployment alone, so a pause ends whichever process began it, Reloader included. It is zero if there is no pause.
func pauseEnd(w workload) time.Time {
	if w.kind != deploymentKind || w.Annotations[pausedAtKey] == "" {
		return time.Time{}
	}
	began, err := time.Parse(time.RFC3339, w.Annotations[pausedAtKey])
	if err != nil || began.IsZero() {
		began = time.Unix(0, 0)
	}
	period, _ := pausePeriod(w)
	return began.Add(period)
}

// beginPause adds a pause to a restart. It is one write, so no rollout starts between the two.
func beginPause(patch *workloadPatch, w workload, now time.Time) {
	if period, _ := pausePeriod(w); period > 0 && !w.paused {
		// The version keeps it from claiming a pause that someone has just made.
		patch.Metadata.ResourceVersion = w.ResourceVersion
		patch.Metadata.Annotations = map[string]*string{pausedAtKey: new(now.UTC().Format(time.RFC3339))}
		patch.Spec.Paused = new(true)
	}
}

// isPausedByOthers looks for a manager of spec.paused that did not write the annotation, which outlasts a `kubectl rollout resume`.
func isPausedByOthers(w workload) bool {
	return slices.ContainsFunc(w.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		owned := &fieldpath.Set{}
		if entry.FieldsV1 == nil || owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			return false
		}
		return owned.Has(fieldpath.MakePathOrDie("spec", "paused")) && !owned.Has(fieldpath.MakePathOrDie("metadata", "annotations", pausedAtKey))
	})
}

func followPauses(deployments toolscache.SharedInformer, queue kube.Queue) error {
	_, err := deployments.AddEventHandler(onSummary(func(before, after *summary, _ bool) {
		if after != nil && !after.pauseEnds.IsZero() && (before == nil || !before.pauseEnds.Equal(after.pauseEnds)) {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: after.Namespace, Name: after.Name}})
		}
	}))
	return err
}

// endPause resumes a Deployment once its period is over. From one that someone else has paused it takes only the annotation.
func (r *reconciler) endPause(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, request.Name).String()}
	found, err := r.workloads.list(ctx, deploymentKind, request.Namespace, named, func(w workload) bool { return !pauseEnd(w).IsZero() })
	if err != nil || len(found) == 0 {
		return reconcile.Result{}, err
	}
	w := found[0]
	if left := time.Until(pauseEnd(w)); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}

	var patch workloadPatch
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = w.ResourceVersion, map[string]*string{pausedAtKey: nil}
	resumes := w.paused && !isPausedByOthers(w)
	if resumes {
		patch.Spec.Paused = new(false)
	}
	switch err := r.workloads.patch(ctx, w, patch); {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: firstRetry}, nil
	case err != nil:
		err = redactedFor(w, err)
		r.cluster.Events.Event(w.subject(), corev1.EventTypeWarning, reasonFailed, kube.Message("its pause is over, but ending it failed: "+err.Error()))
		return reconcile.Result{}, fmt.Errorf("resuming %s: %w", w.id(), err)
	case resumes:
		r.cluster.EveryEvent.Event(w.subject(), corev1.EventTypeNormal, reasonResumed, "resumed because its pause period is over")
		log.FromContext(ctx).Info("resumed", "workload", w.id())
	}
	return reconcile.Result{}, nil
}
