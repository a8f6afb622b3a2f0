package targets_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/targets"
)

func TestUsedValuesRenderTheSame(t *testing.T) {
	for text, want := range map[string][]string{
		`data: {b: "{{ .a }}"}`:                                         {"a"},
		`data: {b: "{{ .b }}"}`:                                         {"a", "b"},
		`data: {b: "{{ toJson . }}"}`:                                   {"a", "b"},
		`{data: {b: x}, metadata: {labels: {l: "{{ .b }}"}}}`:           {"a", "b"},
		`templateFrom: [{literal: "c: x\nb: {{ .a }}"}]`:                {"a"},
		`templateFrom: [{literal: "b: {{ trunc 0 .a }}"}]`:              {"a"},
		`templateFrom: [{literal: "b: null"}]`:                          {"a"},
		`templateFrom: [{literal: "c: |\n  b: {{ .a }}"}]`:              {"a", "b"},
		`templateFrom: [{literal: "{{ if not .a }}\nb: x\n{{ end }}"}]`: {"a", "b"},
		`templateFrom: [{literal: "# {{ .a -}}\nb: x"}]`:                {"a", "b"},
		`templateFrom: [{literal: "b: x", target: Labels}]`:             {"a", "b"},
	} {
		t.Run(text, func(t *testing.T) {
			es := &v1.ExternalSecret{}
			es.Name = "app"
			require.NoError(t, yaml.UnmarshalStrict([]byte(text), &es.Spec.Target.Template))
			es.Spec.Target.Template.MergePolicy = v1.TemplateMerge
			in := targets.Input{ExternalSecret: es, Values: map[string][]byte{"a": []byte("one"), "b": []byte("two")}}
			fromAll, err := targets.Render(in)
			require.NoError(t, err)

			in.Values = targets.UsedValues(in)
			assert.Equal(t, want, slices.Sorted(maps.Keys(in.Values)))
			fromUsed, err := targets.Render(in)
			require.NoError(t, err)
			assert.Equal(t, fromAll.Object, fromUsed.Object)
		})
	}
}
