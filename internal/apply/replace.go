package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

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
