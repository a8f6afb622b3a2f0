package rollout

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/kube"
)

const (
	reasonRestarted = "Restarted"
	reasonResumed   = "Resumed"
	reasonFailed    = "RestartFailed"
	reasonInvalid   = "InvalidAnnotation"
)

// longestSkew is how far ahead a restartAt may be, and still count as made.
const longestSkew = 10 * time.Second

// stampKey is secret.restartedAt or configmap.restartedAt.
func stampKey(kind string) string { return strings.ToLower(kind) + ".restartedAt" }

// nextStamp differs from the present one even within a second, or behind another's clock.
func nextStamp(present string, now time.Time) string {
	if last, err := time.Parse(time.RFC3339, present); err == nil && now.Before(last.Add(time.Second)) {
		now = last.Add(time.Second)
	}
	return now.UTC().Format(time.RFC3339)
}

// nextRestartAt does not wait for a restart that someone has planned for later, as Argo would.
func nextRestartAt(present string, now time.Time) string {
	if planned, err := time.Parse(time.RFC3339, present); err == nil && planned.Sub(now) > longestSkew {
		present = ""
	}
	return nextStamp(present, now)
}

func (r restart) isMadeOn(w workload) bool {
	return labels.ValidatedSetSelector(r.Annotations).Matches(labels.Set(w.template.Annotations)) && (r.RestartAt == "" || r.RestartAt == w.restartAt)
}

// dropObsolete forgets the restarts that an earlier pass made but could not remove from the record, and those whose workload is gone or has opted out.
func (p *pass) dropObsolete(workloads []workload) {
	queued := map[string]restart{}
	for _, w := range workloads {
		if r := p.state.Restarts[w.id()]; r.UID == w.UID && !r.isMadeOn(w) {
			queued[w.id()] = r
		}
	}
	p.state.Restarts = queued
}

// queueRestart adds the changes that concern a workload to its one queued restart.
func (p *pass) queueRestart(ctx context.Context, w workload, changes []change, now time.Time) {
	for _, c := range p.concerning(w, changes) {
		if !p.predates(ctx, w, c) {
			continue
		}
		queued := p.state.Restarts[w.id()]
		next := restart{UID: w.UID, Causes: sets.List(sets.New(queued.Causes...).Insert(c.id()))}
		if w.kind == argoKind && w.Annotations[strategyKey] == "restart" {
			next.RestartAt = nextRestartAt(w.restartAt, now)
		} else {
			key := stampKey(c.kind)
			next.Annotations = labels.Merge(queued.Annotations, labels.Set{key: nextStamp(w.template.Annotations[key], now)})
		}
		p.state.Restarts[w.id()] = next
	}
}

// predates reports whether a workload may have pods with the old content. If that is unknown, it may.
func (p *pass) predates(ctx context.Context, w workload, c change) bool {
	created := w.CreationTimestamp.Time
	switch {
	case !c.before.Gone.IsZero() && created.After(c.before.Gone) && !c.written.After(c.GetCreationTimestamp().Time):
		// It was made after the old object went, and the new one has not changed since it came.
		return false
	case created.Before(c.written):
		return true
	}
	// Timestamps have whole seconds, and one apply often changes an object and makes a workload. Versions tell their order,
	// since both kinds are in one etcd. Where they are not, or the version is minutes old, the request fails.
	if then, err := p.workloads.list(ctx, w.kind, p.namespace, kube.AsOf(w.Name, c.after.Version), func(then workload) bool { return then.UID == w.UID }); err == nil {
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
	var patch workloadPatch
	patch.Spec.Template.Metadata.Annotations, patch.Spec.RestartAt = queued.Annotations, queued.RestartAt
	if p.options.ReloaderAnnotations {
		beginPause(&patch, w, time.Now())
	}
	err := p.workloads.patch(ctx, w, patch)
	if patch.Metadata.ResourceVersion != "" && apierrors.IsConflict(err) {
		// A new status is enough for that, so it is worth a retry and no Warning.
		return fmt.Errorf("%s changed while it was being paused", w.id())
	}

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

func (p *pass) warnOfDelay(changes []change, err error) {
	for _, c := range changes {
		p.cluster.Events.Event(kube.Subject(c.kind, c), corev1.EventTypeWarning, reasonFailed, kube.Message("it changed, but its restarts wait: "+err.Error()))
	}
}
