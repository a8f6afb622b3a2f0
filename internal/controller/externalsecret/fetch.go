package externalsecret

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// inputs are all that a target is rendered from, beside the ExternalSecret.
type inputs struct {
	values.Result
	templates map[v1.ObjectReference]map[string][]byte
	// locations says where the stores pointed.
	locations []string
}

func (p *pass) fetch(ctx context.Context) (inputs, error) {
	read := inputs{templates: map[v1.ObjectReference]map[string][]byte{}, locations: p.storeLocations(ctx, p.es)}
	for _, ref := range targets.TemplateSources(p.es) {
		source, err := p.cluster.Object(ctx, ref)
		if err != nil {
			return inputs{}, fmt.Errorf("spec.target.template.templateFrom: %w", err)
		}
		read.templates[ref] = source.Data
	}

	delimiters := template.Options{LeftDelimiter: p.options.Delimiters.Left, RightDelimiter: p.options.Delimiters.Right}
	err := fairqueue.Wait(providers.WithDue(ctx, later(p.decision.since, p.attempts.read)), func(ctx context.Context) (err error) {
		read.Result, err = values.Read(ctx, &p.es.Spec, p, delimiters)
		return err
	})
	if err != nil {
		return inputs{}, err
	}
	if !slices.Equal(read.locations, p.storeLocations(ctx, p.es)) {
		return inputs{}, errChangedMeanwhile
	}
	p.attempts.read = time.Now()
	for _, missing := range read.Missing {
		if !missing.Optional {
			p.cluster.Events.Eventf(p.es, corev1.EventTypeNormal, v1.EventMissingProviderSecret, "%s: the store has no secret %q", missing.Path, missing.Key)
		}
	}
	return read, nil
}

// Store implements values.Stores.
func (p *pass) Store(ctx context.Context, ref v1.SecretStoreRef) (providers.Reader, error) {
	return p.pool.Reader(ctx, ref.Reference(p.es.Namespace), p.es.Namespace)
}
