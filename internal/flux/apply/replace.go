package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	"github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mayReplace reports whether force applies to the failure of an object's dry run.
func (a *Applier) mayReplace(run *dryRun, err error) bool {
	forced := map[string]string{forceKey: kustomizev1.EnabledValue}
	return err != nil && run.live != nil && ssaerrors.IsImmutableError(err) && (a.Protected == nil || !a.Protected(run.live)) &&
		(a.kustomization.Spec.Force || utils.AnyInMetadata(run.object, forced) || utils.AnyInMetadata(run.live, forced))
}

// deleteReplaced deletes all before it waits for any, since one may hold another, as a claim does its volume. It unsets live for those that have gone.
func (a *Applier) deleteReplaced(ctx context.Context, pending []*dryRun, result *Result) error {
	var terminating []*dryRun
	var failure error
	for _, run := range pending {
		if run.verdict != replaced {
			continue
		}
		// A controller may write the object's status at any time, so only the UID is checked.
		err := a.client.Delete(ctx, run.live, client.Preconditions{UID: new(run.live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			failure = run.failure(fmt.Errorf("%s has an immutable field that differs, and could not be deleted: %w", utils.FmtUnstructured(run.object), err))
			break
		}
		terminating, result.Deleted = append(terminating, run), append(result.Deleted, run.object)
	}
	for expired := time.After(a.options.Timeout); ; {
		terminating = slices.DeleteFunc(terminating, func(run *dryRun) bool {
			live, err := a.get(ctx, run.object.GroupVersionKind(), run.object)
			if err == nil && (live == nil || live.GetUID() != run.live.GetUID()) {
				run.live = nil
			}
			return run.live == nil
		})
		if len(terminating) == 0 {
			return failure
		}
		select {
		case <-time.After(poll):
		case <-expired:
			return fmt.Errorf("timeout waiting for the termination of %s, which is to be created again", utils.FmtUnstructured(terminating[0].object))
		case <-a.Superseded:
			return ErrSuperseded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// createSuccessor allows for the lag with which a quota or an address is freed.
func (a *Applier) createSuccessor(ctx context.Context, run *dryRun) error {
	if err := a.dryRunAll(ctx, []*dryRun{run}, true); err != nil {
		return err
	} else if run.verdict != differs {
		return fmt.Errorf("%s was deleted, and another writer has created it again", utils.FmtUnstructured(run.object))
	}
	return run.write(ctx)
}

// tryReplacement keeps a forced apply from deleting an object for a successor that would be refused:
// the library takes every invalid object for one with a changed immutable field.
func (a *Applier) tryReplacement(ctx context.Context, object, live *unstructured.Unstructured) error {
	successor := object.DeepCopy()
	isCore := object.GetAPIVersion() == "v1"
	if isCore && object.GetKind() == "Service" {
		if err := leaveOutAllocated(successor, live); err != nil {
			return ssaerrors.NewDryRunErr(err, object)
		}
		if err := a.checkAddress(ctx, successor); err != nil {
			return ssaerrors.NewDryRunErr(err, object)
		}
	}
	err := a.client.Create(ctx, successor, client.DryRunAll)
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	// The object to be replaced still counts against a quota. For these kinds its successor may need more than it frees.
	mayGrow := isCore && slices.Contains([]string{"Pod", "PersistentVolumeClaim", "Service"}, object.GetKind())
	if strings.Contains(err.Error(), "exceeded quota") && !mayGrow {
		return nil
	}
	return ssaerrors.NewDryRunErr(err, object)
}

// checkAddress finds what a dry run does not: that another Service has the address. Without the right to list them all it cannot tell.
func (a *Applier) checkAddress(ctx context.Context, service *unstructured.Unstructured) error {
	address, _, _ := unstructured.NestedString(service.Object, "spec", "clusterIP")
	if address == "" || address == corev1.ClusterIPNone {
		return nil
	}
	holders := &unstructured.UnstructuredList{}
	holders.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ServiceList"))
	if err := a.client.List(ctx, holders, client.MatchingFields{"spec.clusterIP": address}); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if len(holders.Items) > 0 {
		return errors.New("spec.clusterIP: the address is already allocated to another Service")
	}
	return nil
}

// leaveOutAllocated unsets the addresses and ports that the live Service will free, so that only a clash with another shows.
func leaveOutAllocated(successor, live *unstructured.Unstructured) (err error) {
	var next, held corev1.Service
	converter := runtime.DefaultUnstructuredConverter
	if err := errors.Join(converter.FromUnstructured(successor.Object, &next), converter.FromUnstructured(live.Object, &held)); err != nil {
		return err
	}
	if next.Spec.ClusterIP != corev1.ClusterIPNone && slices.Contains(held.Spec.ClusterIPs, next.Spec.ClusterIP) {
		next.Spec.ClusterIP, next.Spec.ClusterIPs = "", nil
	}
	free := func(port *int32) {
		if *port == held.Spec.HealthCheckNodePort || slices.ContainsFunc(held.Spec.Ports, func(used corev1.ServicePort) bool { return used.NodePort == *port }) {
			*port = 0
		}
	}
	free(&next.Spec.HealthCheckNodePort)
	for i := range next.Spec.Ports {
		free(&next.Spec.Ports[i].NodePort)
	}
	successor.Object, err = converter.ToUnstructured(&next)
	return err
}
