package externalsecret

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/fair"
	"inlay.dev/inlay/internal/values"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
	"inlay.dev/inlay/pkg/template"
)

// inputs are all that a target is rendered from, beside the ExternalSecret.
type inputs struct {
	values.Result
	templates map[v1.ObjectReference]map[string][]byte
}

func (p *pass) fetch(ctx context.Context, due time.Time) (inputs, error) {
	read := inputs{templates: map[v1.ObjectReference]map[string][]byte{}}
	for _, ref := range targets.TemplateSources(p.es) {
		source, err := p.cluster.Object(ctx, ref)
		if err != nil {
			return inputs{}, fmt.Errorf("spec.target.template.templateFrom: %w", err)
		}
		read.templates[ref] = source.Data
	}

	delimiters := template.Options{LeftDelimiter: p.options.Delimiters.Left, RightDelimiter: p.options.Delimiters.Right}
	err := fair.Wait(providers.WithDue(ctx, later(due, p.memo.read)), func(ctx context.Context) (err error) {
		read.Result, err = values.Fetch(ctx, &p.es.Spec, p, delimiters)
		return err
	})
	if err != nil {
		return inputs{}, err
	}
	p.memory.update(p.key, func(memo *memo) { memo.read = time.Now() })
	for _, missing := range read.Missing {
		if !missing.Optional {
			p.cluster.Events.Eventf(p.es, corev1.EventTypeNormal, v1.EventMissingProviderSecret, "%s: the store has no secret %q", missing.Path, missing.Key)
		}
	}
	return read, nil
}

// Store implements values.Sources.
func (p *pass) Store(ctx context.Context, ref v1.SecretStoreRef) (providers.Reader, error) {
	return p.pool.Reader(ctx, ref.Reference(p.es.Namespace), p.es.Namespace)
}

// inputsFingerprint is the same for as long as rendering again could change only what is salted, random or dated.
func (p *pass) inputsFingerprint(read inputs, observed targets.Observation) string {
	parts := [][]byte{[]byte(p.es.SyncVersion()), []byte(p.options.Delimiters.Left), []byte(p.options.Delimiters.Right), observed.Metadata}
	parts = appendEntries(parts, read.Data)
	for _, ref := range targets.TemplateSources(p.es) {
		parts = appendEntries(parts, usedTemplates(p.es, ref, read.templates[ref]))
	}
	return p.fingerprint(parts...)
}

// usedTemplates leaves out the keys of a shared source that only others use.
func usedTemplates(es *v1.ExternalSecret, ref v1.ObjectReference, source map[string][]byte) map[string][]byte {
	used := map[string][]byte{}
	for _, entry := range es.Spec.Target.Template.TemplateFrom {
		named := entry.ConfigMap
		if ref.Kind == v1.SecretKind {
			named = entry.Secret
		}
		if named != nil && named.Name == ref.Name {
			for _, item := range named.Items {
				used[item.Key] = source[item.Key]
			}
		}
	}
	return used
}

func appendEntries(parts [][]byte, entries map[string][]byte) [][]byte {
	parts = append(parts, []byte(strconv.Itoa(len(entries))))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		parts = append(parts, []byte(key), entries[key])
	}
	return parts
}
