package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
)

const (
	reasonRestarted = "Restarted"
	reasonFailed    = "RestartFailed"
	reasonInvalid   = "InvalidAnnotation"
)

// stampKey is secret.restartedAt or configmap.restartedAt.
func stampKey(kind string) string { return strings.ToLower(kind) + ".restartedAt" }

// nextStamp differs from the present one even within a second, or behind another's clock.
func nextStamp(present string, now time.Time) string {
	if last, err := time.Parse(time.RFC3339, present); err == nil && now.Before(last.Add(time.Second)) {
		now = last.Add(time.Second)
	}
	return now.UTC().Format(time.RFC3339)
}

// dropObsolete forgets the restarts that an earlier pass made but could not remove from the record, and those whose workload is gone or has opted out.
func (p *pass) dropObsolete(workloads []workload) {
	queued := map[string]restart{}
	for _, w := range workloads {
		if r := p.state.Restarts[w.id()]; r.UID == w.UID && !labels.ValidatedSetSelector(r.Annotations).Matches(labels.Set(w.template.Annotations)) {
			queued[w.id()] = r
		}
	}
	p.state.Restarts = queued
}

// queueRestart adds the changes that concern a workload to its one queued restart.
func (p *pass) queueRestart(ctx context.Context, w workload, changes []change, now time.Time) {
	used := usedBy(&w.template.Spec)
	for _, c := range changes {
		id := objectID(c.kind, c.Name)
		if !used.Has(id) || !p.predates(ctx, w, c) {
			continue
		}
		queued, key := p.state.Restarts[w.id()], stampKey(c.kind)
		annotations := map[string]string{}
		maps.Copy(annotations, queued.Annotations)
		annotations[key] = nextStamp(w.template.Annotations[key], now)
		p.state.Restarts[w.id()] = restart{UID: w.UID, Annotations: annotations, Causes: sets.List(sets.New(queued.Causes...).Insert(id))}
	}
}

// predates reports whether a workload may have pods with the old content. If that is unknown, it may.
func (p *pass) predates(ctx context.Context, w workload, c change) bool {
	created := w.CreationTimestamp.Time
	switch {
	case !c.before.Gone.IsZero() && created.After(c.before.Gone) && !c.written.After(c.CreationTimestamp.Time):
		// It was made after the old object went, and the new one has not changed since it came.
		return false
	case created.Before(c.written):
		return true
	}
	// Timestamps have whole seconds, and one apply often changes an object and makes a workload. Versions tell their order,
	// since both kinds are in one etcd. Where they are not, or the version is minutes old, the request fails.
	if then, err := p.list(ctx, w.kind, kube.AsOf(w.Name, c.after.Version), func(then workload) bool { return then.UID == w.UID }); err == nil {
		return len(then) > 0
	}
	// The removal of a key leaves no time behind.
	return c.written.IsZero() || !created.After(c.written) || c.after.Keys < c.before.Keys
}

// applyRestart makes a workload's queued restart, if any.
func (p *pass) applyRestart(ctx context.Context, w workload) error {
	queued, isQueued := p.state.Restarts[w.id()]
	if !isQueued {
		return nil
	}
	// This is a merge patch under a field manager of its own. Flux and Argo CD leave such fields alone.
	body, err := json.Marshal(map[string]any{
		"metadata": metav1.ObjectMeta{UID: queued.UID},
		"spec":     map[string]any{"template": map[string]any{"metadata": metav1.ObjectMeta{Annotations: queued.Annotations}}},
	})
	if err != nil {
		return err
	}
	err = p.apps.Patch(types.MergePatchType).Namespace(p.namespace).Resource(resourceOf(w.kind)).Name(w.Name).
		VersionedParams(&metav1.PatchOptions{FieldManager: fieldManager}, scheme.ParameterCodec).Body(body).Do(ctx).Error()

	cause := strings.Join(queued.Causes, ", ") + " changed"
	if err != nil {
		err = redactedFor(w, err)
		p.restarts.WithLabelValues(w.kind, "error").Inc()
		p.cluster.Events.Event(w.subject(), corev1.EventTypeWarning, reasonFailed, kube.Message(fmt.Sprintf("%s, but the restart failed: %s", cause, err)))
		return fmt.Errorf("restarting %s: %w", w.id(), err)
	}
	delete(p.state.Restarts, w.id())
	p.restarts.WithLabelValues(w.kind, "success").Inc()
	p.cluster.EveryEvent.Event(w.subject(), corev1.EventTypeNormal, reasonRestarted, kube.Message("restarted because "+cause))
	log.FromContext(ctx).Info("restarted", "workload", w.id(), "cause", cause)
	return nil
}

// redactedFor allows for values that a Kustomization has substituted into the pod template, which a webhook may quote.
func redactedFor(w workload, err error) error {
	// A typed object always converts.
	template, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(w.template)
	return redact.New(nil, template).Error(err)
}

func (p *pass) warnOfDelay(changes []change, err error) {
	for _, c := range changes {
		p.cluster.Events.Event(kube.Subject(c.kind, c), corev1.EventTypeWarning, reasonFailed, kube.Message("it changed, but its restarts wait: "+err.Error()))
	}
}
