package externalsecret

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/versions"
	"inlay.dev/inlay/pkg/providers"
)

// inputs are all that a target is rendered from, beside the ExternalSecret.
type inputs struct {
	pipeline.Inputs
	// locations says where the stores pointed.
	locations []string
	// versions is nil where no store was read.
	versions *versions.Log
}

func (p *pass) fetch(ctx context.Context) (inputs, error) {
	read := inputs{locations: p.storeLocations(ctx, p.es), versions: &versions.Log{Key: p.options.FingerprintKey, Namespace: p.es.Namespace, Rollback: p.rollback}}
	logged := p.pipeline
	logged.Environment = loggedEnvironment{logged.Environment, read.versions}
	ctx = providers.WithRefresh(ctx, p.schedule.Interval, later(lastCause(p.signals, p.attempts), p.attempts.read))
	// The budget must outlast the wait, whose context ends with it.
	err := fairqueue.Wait(providers.WithDue(budget.Start(ctx), later(p.decision.since, p.attempts.read)), func(ctx context.Context) (err error) {
		read.Inputs, err = logged.Fetch(ctx, p.es)
		return err
	})
	if err == nil {
		err = p.checkRollback(read.versions)
	}
	if err != nil {
		return inputs{}, err
	}
	if !slices.Equal(read.locations, p.storeLocations(ctx, p.es)) {
		return inputs{}, errChangedMeanwhile
	}
	p.attempts.read = time.Now()
	p.sources = slices.DeleteFunc(p.sources, func(source *generatedSource) bool { return read.Fixed[source.entry] != nil })
	for _, missing := range read.Missing {
		// An Event is a write, so one that the condition lists already gets no other.
		if !missing.Optional && !strings.Contains(p.stored.Conditions.Ready().Message, describeMissing(missing)) {
			p.cluster.Events.Eventf(p.es, corev1.EventTypeNormal, v1.EventMissingProviderSecret, "%s: the store has no secret %q", missing.Path, missing.Key)
		}
	}
	return read, nil
}
