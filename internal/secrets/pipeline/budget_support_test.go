package pipeline_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

// workload is an ExternalSecret and all that it reads.
type workload struct {
	pipeline.Environment
	spec string
	// Each folder of the store has this many secrets. They all have this value.
	secrets int
	value   string
	// template is the key values.yaml of every ConfigMap.
	template string

	reads providers.Reads[string, []byte]
}

func (w *workload) Reader(context.Context, v1.ObjectReference, string) (providers.Reader, error) {
	return w, nil
}

func (w *workload) Object(context.Context, v1.ObjectReference) (providers.Object, error) {
	return providers.Object{Data: map[string][]byte{"values.yaml": []byte(w.template)}}, nil
}

// Get shares reads, as the real providers do.
func (w *workload) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	value, err := w.reads.Do(ctx, ref.Key, func(context.Context) ([]byte, error) { return []byte(w.value), nil })
	if ref.Property != "" {
		value, _ = providers.Property(value, ref.Property)
	}
	return value, err
}

func (w *workload) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	document, err := w.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(document)
}

func (w *workload) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	names := make([]string, w.secrets)
	for i := range names {
		names[i] = query.Path + strconv.Itoa(i)
	}
	return search.Values(ctx, names, func(ctx context.Context, name string) ([]byte, error) { return w.Get(ctx, providers.Ref{Key: name}) })
}

func (w *workload) externalSecret(t testing.TB) *v1.ExternalSecret {
	es := &v1.ExternalSecret{}
	es.Name, es.Namespace, es.Spec.SecretStoreRef.Name = "app", "team", "store"
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+w.spec+"}"), &es.Spec))
	return es
}

// render fetches, and then renders so many times.
func (w *workload) render(ctx context.Context, es *v1.ExternalSecret, times int) (desired *targets.Desired, err error) {
	steps := pipeline.Pipeline{Environment: w}
	inputs, err := steps.Fetch(providers.WithDue(ctx, time.Now()), es)
	for ; err == nil && times > 0; times-- {
		desired, err = steps.Render(es, inputs, inputs.Data, nil)
	}
	return desired, err
}

// numbered joins count copies of text, with each one's number in the place of #.
func numbered(count int, text, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.ReplaceAll(text, "#", strconv.Itoa(i))
	}
	return strings.Join(parts, separator)
}

func list(count int, item string) string { return "[" + numbered(count, item, ", ") + "]" }

func letters(count int) string { return strings.Repeat("a", count) }

const (
	oneKey  = "data: [{secretKey: v, remoteRef: {key: k}}], "
	oneFind = "dataFrom: [{find: {path: k}}], "
)

func rewritten(rewrites string) string {
	return "dataFrom: [{find: {path: k}, rewrite: " + rewrites + "}]"
}

func toCustomResource(entries string) string {
	return "target: {manifest: {apiVersion: example.com/v1, kind: App}, template: {templateFrom: " + entries + "}}"
}

func fromConfigMap(target string) string {
	return fmt.Sprintf("{target: %q, configMap: {name: c, items: [{key: values.yaml, templateAs: KeysAndValues}]}}", target)
}
