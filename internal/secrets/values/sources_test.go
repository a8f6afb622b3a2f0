package values

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/fake"
	"inlay.dev/inlay/pkg/template"
)

type texts = map[string]string

// testSources has one store, named store, and one generator, named generator.
type testSources struct {
	reader    providers.Reader
	generated map[string][]byte
	opened    []v1.SecretStoreRef
	entries   []int
}

// The errors wrap ErrNotFound to show that only a read can make a secret missing.

func (s *testSources) Store(_ context.Context, ref v1.SecretStoreRef) (providers.Reader, error) {
	s.opened = append(s.opened, ref)
	if ref.Name != "store" {
		return nil, fmt.Errorf("%s %s: %w", ref.Kind, ref.Name, providers.ErrNotFound)
	}
	return s.reader, nil
}

func (s *testSources) Generate(_ context.Context, entry int, ref v1.GeneratorRef) (map[string][]byte, error) {
	s.entries = append(s.entries, entry)
	if ref.Name != "generator" {
		return nil, fmt.Errorf("%s %s: %w", ref.Kind, ref.Name, providers.ErrNotFound)
	}
	return s.generated, nil
}

// sourcesWith serves the secrets from both the store and the generator.
func sourcesWith(t testing.TB, secrets texts) *testSources {
	t.Helper()
	settings, generated := &v1.FakeProvider{}, map[string][]byte{}
	for key, value := range secrets {
		settings.Data = append(settings.Data, v1.FakeValue{Key: key, Value: value})
		generated[key] = []byte(value)
	}
	reader, err := fake.Provider.Open(t.Context(), providers.Config{Spec: &v1.SecretStoreSpec{Provider: v1.Provider{Fake: settings}}})
	require.NoError(t, err)
	return &testSources{reader: reader, generated: generated}
}

// cannedReader gives every read the same answer, and notes the requests.
type cannedReader struct {
	set     map[string][]byte
	err     error
	refs    []providers.Ref
	queries []providers.Query
}

func (r *cannedReader) Get(_ context.Context, ref providers.Ref) ([]byte, error) {
	r.refs = append(r.refs, ref)
	return r.set[ref.Key], r.err
}

func (r *cannedReader) Extract(_ context.Context, ref providers.Ref) (map[string][]byte, error) {
	r.refs = append(r.refs, ref)
	return r.set, r.err
}

func (r *cannedReader) Find(_ context.Context, query providers.Query) (map[string][]byte, error) {
	r.queries = append(r.queries, query)
	return r.set, r.err
}

func parseSpec(t testing.TB, text string) *v1.ExternalSecretSpec {
	t.Helper()
	spec := &v1.ExternalSecretSpec{SecretStoreRef: v1.SecretStoreRef{Name: "store"}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), spec))
	return spec
}

// fetchCase compares an error whole, which also shows that it holds no value.
type fetchCase struct {
	secrets texts
	spec    string
	want    texts
	missing []Missing
	err     string
}

func runFetchCases(t *testing.T, cases map[string]fetchCase) {
	for reason, c := range cases {
		t.Run(reason, func(t *testing.T) {
			result, err := readAndGenerate(t.Context(), parseSpec(t, c.spec), sourcesWith(t, c.secrets), template.Options{})
			if c.err != "" {
				require.EqualError(t, err, c.err)
				assert.Zero(t, result)
				return
			}
			require.NoError(t, err)
			got := texts{}
			for key, value := range result.Data {
				got[key] = string(value)
			}
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.missing, result.Missing)
		})
	}
}

// readAndGenerate runs the generators once the stores have been read, as the controller does.
func readAndGenerate(ctx context.Context, spec *v1.ExternalSecretSpec, sources *testSources, options template.Options) (Result, error) {
	result, err := Read(ctx, spec, sources.Store, options)
	if err != nil {
		return Result{}, err
	}
	generated := map[int]map[string][]byte{}
	for i, entry := range spec.DataFrom {
		if _, usesStore := DataFromStore(spec, entry); !usesStore {
			if generated[i], err = sources.Generate(ctx, i, *entry.SourceRef.GeneratorRef); err != nil {
				return Result{}, fmt.Errorf("%s: %w", DataFromPath(i), err)
			}
		}
	}
	if result.Data, err = result.With(generated); err != nil {
		return Result{}, err
	}
	return result, nil
}
