package kustomization

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/runtime/leaderelection"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// fluxLease is kustomize-controller's. Under a label selector it ends in a hash of that.
	fluxLease  = "kustomize-controller-leader-election"
	shardLabel = "sharding.fluxcd.io/key"

	standbyReason = "ServedByFlux"
	// standbyPoll is the time between two looks at a held lease. standbyReminder keeps the Warning from expiring.
	standbyPoll, standbyReminder = 5 * time.Second, 30 * time.Minute
)

// servedByFluxError means that kustomize-controller holds a lease which covers the Kustomization.
type servedByFluxError struct{ lease *coordinationv1.Lease }

func (e servedByFluxError) Error() string {
	return fmt.Sprintf("Inlay does not serve this Kustomization while kustomize-controller does: %s holds the Lease %s; scale that Deployment to 0 in the manifests that install it",
		*e.lease.Spec.HolderIdentity, client.ObjectKeyFromObject(e.lease))
}

// checkFluxLeases looks in no other tenant's namespace, where anyone could stop all Kustomizations with a Lease of that name.
func (p *pass) checkFluxLeases(ctx context.Context) error {
	if time.Since(p.leasesChecked) < time.Second {
		return nil
	}
	p.leasesChecked = time.Now()
	for _, namespace := range sets.List(sets.New(p.options.FluxNamespace, p.options.Home, p.object.Namespace)) {
		var leases coordinationv1.LeaseList
		err := p.cluster.GetAPIReader().List(ctx, &leases, client.InNamespace(namespace))
		if apierrors.IsForbidden(err) {
			// A controller that is confined to one namespace cannot be given more.
			if _, logged := p.unseenLeases.LoadOrStore(namespace, true); !logged {
				log.FromContext(ctx).Info("a kustomize-controller in this namespace would go unnoticed: listing its Leases is forbidden", "leaseNamespace", namespace)
			}
		} else if err != nil {
			return fmt.Errorf("looking for kustomize-controller's Lease: %w", err)
		}
		for _, lease := range leases.Items {
			if isHeld(&lease) && p.coveredBy(lease.Name) && (types.NamespacedName{Namespace: p.options.Home, Name: p.options.Lease}) != client.ObjectKeyFromObject(&lease) {
				return servedByFluxError{&lease}
			}
		}
	}
	return nil
}

func isHeld(lease *coordinationv1.Lease) bool {
	spec := &lease.Spec
	return spec.HolderIdentity != nil && *spec.HolderIdentity != "" && spec.RenewTime != nil && spec.LeaseDurationSeconds != nil &&
		time.Since(spec.RenewTime.Time) < time.Duration(*spec.LeaseDurationSeconds)*time.Second
}

// coveredBy tries the selectors that could have given a lease its name. Without a selector of its own, Inlay overlaps with every shard.
func (p *pass) coveredBy(lease string) bool {
	if lease == fluxLease || p.options.Selector.Empty() {
		return strings.HasPrefix(lease, fluxLease)
	}
	selectors := []string{p.options.SelectorText, p.options.Selector.String()}
	for key, value := range p.object.Labels {
		selectors = append(selectors, key, key+"="+value, key+"=="+value, key+" in ("+value+")")
	}
	if _, sharded := p.object.Labels[shardLabel]; !sharded {
		selectors = append(selectors, "!"+shardLabel)
	}
	return slices.ContainsFunc(selectors, func(selector string) bool { return leaderelection.GenerateID(fluxLease, selector) == lease })
}

// standBy writes no status, which is the other controller's.
func (p *pass) standBy(ctx context.Context, cause servedByFluxError) reconcile.Result {
	if time.Since(p.memory.standbyReported) > standbyReminder {
		// All else that is remembered is now out of date.
		*p.memory = memory{uid: p.object.UID, standbyReported: time.Now()}
		log.FromContext(ctx).Info(cause.Error(), "reason", standbyReason)
		p.cluster.Events.Event(p.object, corev1.EventTypeWarning, standbyReason, cause.Error())
	}
	return reconcile.Result{RequeueAfter: standbyPoll}
}
