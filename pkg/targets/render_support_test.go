package targets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/template"
)

// The starts of a spec.target in YAML, for each kind.
const (
	toSecret    = ""
	toConfigMap = "manifest: {apiVersion: v1, kind: ConfigMap}\n"
	toApp       = "manifest: {apiVersion: example.com/v1, kind: App}\n"

	firstLiteral = "spec.target.template.templateFrom[0].literal: "
)

// writtenSchema is the part of an OpenAPI schema that gives types.
type writtenSchema struct {
	Kind       template.Type             `json:"type"`
	Properties map[string]*writtenSchema `json:"properties"`
	Items      *writtenSchema            `json:"items"`
}

func (s *writtenSchema) Type() template.Type               { return s.Kind }
func (s *writtenSchema) Field(name string) template.Schema { return s.Properties[name].orSilent() }
func (s *writtenSchema) Item() template.Schema             { return s.Items.orSilent() }

func (s *writtenSchema) orSilent() template.Schema {
	if s == nil {
		return nil
	}
	return s
}

func decodeYAML[T any](t testing.TB, text string) (decoded T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &decoded), text)
	return decoded
}

func bytesOf(texts map[string]string) map[string][]byte {
	values := map[string][]byte{}
	for key, text := range texts {
		values[key] = []byte(text)
	}
	return values
}

// renderCase is one call of Render for the ExternalSecret team/app. Its texts are YAML.
type renderCase struct {
	target, schema string
	// values default to user and pin.
	values map[string]string
	// templates is the content of the ConfigMap and of the Secret named templates.
	templates map[string]string
	// want is the target as shownContent gives it. An error is compared whole, which also shows that it holds no value.
	want, err string
}

func (c renderCase) input(t testing.TB) Input {
	t.Helper()
	es := &v1.ExternalSecret{Spec: v1.ExternalSecretSpec{Target: decodeYAML[v1.Target](t, c.target)}}
	es.Namespace, es.Name = "team", "app"
	if c.values == nil {
		c.values = map[string]string{"user": "app", "pin": "0123"}
	}
	return Input{
		ExternalSecret: es, Values: bytesOf(c.values), Schema: decodeYAML[*writtenSchema](t, c.schema).orSilent(),
		Templates: map[v1.ObjectReference]map[string][]byte{
			{Kind: v1.ConfigMapKind, Namespace: "team", Name: "templates"}: bytesOf(c.templates),
			{Kind: v1.SecretKind, Namespace: "team", Name: "templates"}:    bytesOf(c.templates),
		},
	}
}

func (c renderCase) run(t *testing.T) {
	in := c.input(t)
	before := in.ExternalSecret.DeepCopy()
	desired, err := Render(in)
	assert.Equal(t, before, in.ExternalSecret, "the ExternalSecret may come from a shared cache")
	if c.err != "" {
		require.EqualError(t, err, c.err)
		assert.Nil(t, desired)
		return
	}
	require.NoError(t, err)
	assert.YAMLEq(t, c.want, shownContent(t, in.ExternalSecret, desired))
}

func runRenderCases(t *testing.T, cases map[string]renderCase) {
	for reason, c := range cases {
		t.Run(reason, c.run)
	}
}

// shownContent checks a target's identity and gives the rest, less the marks, with a Secret's values under stringData.
func shownContent(t *testing.T, es *v1.ExternalSecret, desired *Desired) string {
	t.Helper()
	object, ref := desired.Object.DeepCopy(), es.TargetReference()
	require.Equal(t, []string{ref.APIVersion, ref.Kind, es.Namespace, ref.Name},
		[]string{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()})
	if ref.IsSecret() {
		for key, value := range keyValues(object) {
			require.NoError(t, unstructured.SetNestedField(object.Object, string(value), "stringData", key))
		}
		delete(object.Object, "data")
	}
	for _, path := range []string{
		"apiVersion", "kind", "metadata name", "metadata namespace",
		"metadata labels " + v1.LabelManaged, "metadata labels " + v1.LabelCreatedBy, "metadata annotations " + v1.AnnotationDataHash,
	} {
		unstructured.RemoveNestedField(object.Object, strings.Fields(path)...)
	}
	for _, path := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"metadata"}} {
		if fields, _, _ := unstructured.NestedMap(object.Object, path...); len(fields) == 0 {
			unstructured.RemoveNestedField(object.Object, path...)
		}
	}
	text, err := yaml.Marshal(object.Object)
	require.NoError(t, err)
	return string(text)
}

// literals is a template of templateFrom entries, from pairs of a target and a literal.
func literals(pairs ...string) string {
	var spec v1.Template
	for i := 0; i < len(pairs); i += 2 {
		spec.TemplateFrom = append(spec.TemplateFrom, v1.TemplateFrom{Target: pairs[i], Literal: &pairs[i+1]})
	}
	// A Template always encodes.
	text, _ := yaml.Marshal(v1.Target{Template: &spec})
	return string(text)
}
