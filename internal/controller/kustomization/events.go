package kustomization

import (
	"context"
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/fluxcd/pkg/apis/meta"
	fluxevents "github.com/fluxcd/pkg/runtime/events"
	corev1 "k8s.io/api/core/v1"

	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/kube"
)

const (
	metadataPrefix = "kustomize.toolkit.fluxcd.io/"
	// maxUnsent bounds the Events that wait for a receiver that is down.
	maxUnsent = 1000
)

type event struct {
	object                *kustomizev1.Kustomization
	metadata              map[string]string
	kind, reason, message string
}

// events records to Kubernetes, and to notification-controller. Flux's recorder retries in its caller, so it runs apart from the reconciles.
type events struct {
	cluster  *kube.Cluster
	receiver fluxevents.Recorder
	unsent   chan event
}

func newEvents(cluster *kube.Cluster, address string) (*events, error) {
	e := &events{cluster: cluster}
	if address == "" {
		return e, nil
	}
	var err error
	if e.receiver, err = fluxevents.NewRecorder(cluster.GetLogger(), address, apply.FieldManager, fluxevents.WithScheme(cluster.GetScheme())); err != nil {
		return nil, fmt.Errorf("--events-addr: %w", err)
	}
	e.unsent = make(chan event, maxUnsent)
	return e, cluster.Add(e)
}

// Start sends Events in order until ctx ends. It does not wait for one that is being retried.
func (e *events) Start(ctx context.Context) error {
	go func() {
		for {
			select {
			case next := <-e.unsent:
				e.receiver.AnnotatedEventf(next.object, nil, next.metadata, next.kind, next.reason, "Reconcile", "%s", next.message)
			case <-ctx.Done():
				return
			}
		}
	}()
	<-ctx.Done()
	return nil
}

func (e *events) record(next event) {
	e.cluster.Events.AnnotatedEventf(next.object, next.metadata, next.kind, next.reason, "%s", shorten(next.message))
	e.notify(next)
}

// notify tells only notification-controller.
func (e *events) notify(next event) {
	if e.receiver == nil {
		return
	}
	next.message = shorten(next.message)
	next.object = &kustomizev1.Kustomization{TypeMeta: next.object.TypeMeta, ObjectMeta: next.object.ObjectMeta}
	select {
	case e.unsent <- next:
	default:
		e.cluster.GetLogger().Error(nil, "dropping an Event: the receiver at --events-addr does not keep up", "reason", next.reason)
	}
}

func (p *pass) inform(reason, message string) {
	p.events.record(event{p.object, p.revisions(metadataPrefix), corev1.EventTypeNormal, reason, message})
}

func (p *pass) warn(reason, message string) {
	p.events.record(event{p.object, p.revisions(metadataPrefix), corev1.EventTypeWarning, reason, message})
}

// audit records a deletion in an Event that no limit drops.
func (p *pass) audit(ctx context.Context, message string) {
	p.cluster.AnnotatedAudit(ctx, p.object, p.revisions(metadataPrefix), meta.ProgressingReason, message)
}

// informOfSuccess marks its Event as one that updates a commit's status, and that alerts no one.
func (p *pass) informOfSuccess(message string) {
	if p.options.Gates.DisableCommitStatusEvent {
		return
	}
	metadata := p.revisions(metadataPrefix)
	metadata[metadataPrefix+eventv1.MetaCommitStatusKey] = eventv1.MetaCommitStatusUpdateValue
	p.events.record(event{p.object, metadata, corev1.EventTypeNormal, meta.ReconciliationSucceededReason, message})
}
