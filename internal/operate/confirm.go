package operate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	fluxheld "inlay.dev/inlay/internal/flux/held"
)

// Hold is all that a confirmation of one object would approve. It has no lines if nothing is held.
type Hold struct {
	Lines []string
	// id tells apart two holds that read the same.
	id string
}

// add passes over a hold that another failure hides: the condition no longer says what a confirmation would approve.
func (h *Hold) add(prefix string, hold *v1.Hold, conditions v1.Conditions) {
	if ready := conditions.Ready(); hold != nil && (ready.Reason == v1.ReasonHeld || strings.Contains(ready.Message, v1.AdviceConfirm)) {
		h.Lines, h.id = append(h.Lines, prefix+WithoutAdvice(ready.Message)), h.id+hold.ID
	}
}

// WithoutAdvice takes out of a hold's message how to confirm it by hand.
func WithoutAdvice(message string) string {
	return strings.NewReplacer(v1.AdviceGoAhead, "", v1.AdviceConfirm, "confirm").Replace(message)
}

// HoldOf takes an object of one of the Holding kinds.
func (c *Cluster) HoldOf(ctx context.Context, held client.Object) (hold Hold, _ error) {
	switch held := held.(type) {
	case *v1.ExternalSecret:
		hold.add("", held.Status.Hold, held.Status.Conditions)
	case *pushv1.PushSecret:
		hold.add("", held.Status.Hold, held.Status.Conditions)
	case *pushv1.ClusterPushSecret:
		hold.add("", held.Status.Hold, held.Status.Conditions)
	case *v1.ClusterExternalSecret:
		if namespaces := held.Status.HeldNamespaces; len(namespaces) > 0 {
			hold.add("", &v1.Hold{ID: strings.Join(namespaces, ",")}, held.Status.Conditions)
		}
		// The confirmation is passed on to its ExternalSecrets.
		children, err := c.ReadAll(ctx, ExternalSecrets, "")
		for _, child := range children {
			if status := &child.(*v1.ExternalSecret).Status; metav1.IsControlledBy(child, held) {
				hold.add(Reference(child).String()+": ", status.Hold, status.Conditions)
			}
		}
		return hold, err
	case *datapiov1.StateReconciler:
		if status := &held.Status; status.Hold != nil && status.ObservedGeneration == held.Generation {
			hold = Hold{[]string{fmt.Sprintf("%s; objects that would be deleted: %d", status.Hold.Cause, status.Hold.Count)}, status.Hold.Objects}
			for _, offender := range status.Offenders {
				hold.Lines = append(hold.Lines, "offender: "+strings.TrimPrefix(offender.Namespace+"/"+offender.Name, "/"))
			}
		}
	case *kustomizev1.Kustomization:
		hold.Lines = HeldObjects(held)
	}
	return hold, nil
}

// HeldObjects has a line for each object that a Kustomization waits to delete or reinstall.
func HeldObjects(kustomization *kustomizev1.Kustomization) (lines []string) {
	record := fluxheld.Stored(&kustomization.Status)
	for _, id := range slices.Sorted(maps.Keys(record.Objects)) {
		loss := " would be deleted"
		if slices.Contains(record.Updates, id) {
			loss = " would be uninstalled, and installed anew"
		}
		if parsed, err := object.ParseObjMetadata(id); err == nil {
			id = Object{parsed.GroupKind.Kind, parsed.Namespace, parsed.Name}.String()
		}
		lines = append(lines, id+loss)
	}
	return lines
}

// CanConfirm fails where a confirmation would lie unused, until someone resumes the object.
func (c *Cluster) CanConfirm(held client.Object) error {
	switch held := held.(type) {
	case *kustomizev1.Kustomization:
		if held.Spec.Suspend {
			return errors.New("it is suspended")
		}
	case *v1.ExternalSecret, *pushv1.PushSecret:
		if _, isPush := held.(*pushv1.PushSecret); isPush && held.GetDeletionTimestamp() != nil {
			// It can leave its entries in the stores without touching those.
			return nil
		}
		// A rollback can be held too.
		if _, isSuspended := v1.Suspension(held); isSuspended || !isStopped(held) {
			return c.refuseStopped(held)
		}
	}
	return nil
}

// Confirm approves the hold that was shown, and no other.
func (c *Cluster) Confirm(ctx context.Context, held client.Object, shown Hold, timeout time.Duration) (string, error) {
	value := newValue()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := c.Read(ctx, Reference(held))
		if err != nil {
			return err
		}
		if hold, err := c.HoldOf(ctx, current); err != nil {
			return err
		} else if current.GetUID() != held.GetUID() || hold.id != shown.id || !slices.Equal(hold.Lines, shown.Lines) {
			return errors.New("what is held has changed since it was shown, so nothing was confirmed; run the command again")
		}
		return c.annotate(ctx, current, annotations{v1.AnnotationConfirm: value}, current.GetResourceVersion())
	})
	if err != nil {
		return "", err
	}

	var left Hold
	after, err := c.await(ctx, held, time.Now().Add(timeout), func(current client.Object) bool {
		var err error
		left, err = c.HoldOf(ctx, current)
		switch current := current.(type) {
		case *v1.ExternalSecret, *pushv1.PushSecret:
			return isObserved(current)
		case *datapiov1.StateReconciler:
			return !current.Status.Confirmed.IsNew(*value) || meta.IsStatusConditionTrue(current.Status.Conditions, v1.ConditionReady)
		}
		return err == nil && !slices.ContainsFunc(left.Lines, func(line string) bool { return slices.Contains(shown.Lines, line) })
	})
	switch {
	case apierrors.IsNotFound(err) && held.GetDeletionTimestamp() != nil:
		return "confirmed, and deleted", nil
	case err != nil:
		return "", stillStands(err)
	case len(left.Lines) > 0:
		return "", fmt.Errorf("confirmed, but held again: %s", strings.Join(left.Lines, "; "))
	}
	if ready := reportOf(after).conditions.Ready(); ready.Status == metav1.ConditionFalse && ready.Reason != pushv1.ReasonSourceDeleted {
		return "", fmt.Errorf("confirmed, but not ready: %s", ready.Message)
	}
	return "confirmed" + change(held, after), nil
}
