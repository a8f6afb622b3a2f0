package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/pkg/targets"
)

// oversized are inputs that a cluster would store, and that would take a gigabyte or minutes. Each is made only when it is needed.
var oversized = map[string]func() *workload{
	"entries of one value": func() *workload {
		return &workload{spec: "data: " + list(3000, "{secretKey: k#, remoteRef: {key: k}}"), value: letters(500_000)}
	},
	"decoded entries": func() *workload {
		return &workload{spec: "data: " + list(3000, "{secretKey: k#, remoteRef: {key: k, decodingStrategy: Base64}}"), value: letters(500_000)}
	},
	"small properties of large secrets": func() *workload {
		return &workload{spec: "data: " + list(3000, "{secretKey: k#, remoteRef: {key: k#, property: a}}"), value: `{"a": 1, "b": "` + letters(500_000) + `"}`}
	},
	"extracts of many keys": func() *workload {
		return &workload{spec: "dataFrom: " + list(1000, "{extract: {key: k}}"), value: "{" + numbered(20_000, `"k#": 1`, ",") + "}"}
	},
	"large finds": func() *workload {
		return &workload{spec: "dataFrom: " + list(16, "{find: {path: k#-}}"), secrets: 30, value: letters(500_000)}
	},
	"a large pattern in a find": func() *workload {
		return &workload{spec: "dataFrom: [{find: {name: {regexp: '" + strings.Repeat("(a?){1000}", 500) + "'}}}]", secrets: 1}
	},
	"two growing rewrites": func() *workload {
		return &workload{spec: rewritten("[{regexp: {source: '', target: " + letters(1000) + "}}, {regexp: {source: '', target: " + letters(500_000) + "}}]"), secrets: 10}
	},
	"rewrites that double": func() *workload {
		return &workload{spec: rewritten(list(40, "{regexp: {source: '.+', target: $0$0}}")), secrets: 100}
	},
	"many rewrites": func() *workload {
		return &workload{spec: rewritten(list(3000, "{regexp: {source: x, target: z}}")), secrets: 5000}
	},
	"merges that double": func() *workload {
		return &workload{spec: rewritten(list(3000, "{merge: {strategy: JSON, into: m#, conflictPolicy: Ignore}}")), secrets: 1, value: `{"a": ` + list(10_000, "#") + "}"}
	},
	"a long transform": func() *workload {
		return &workload{spec: rewritten("[{transform: {template: '{{ .value }}" + strings.Repeat(`{{ if 0 }}{{ end }}`, 3200) + "'}}]"), secrets: 5000}
	},
	"a transform with a long comment": func() *workload {
		return &workload{spec: rewritten("[{transform: {template: '{{ .value }}{{/* " + letters(60_000) + " */}}'}}]"), secrets: 5000}
	},
	"high indexes": func() *workload {
		return &workload{spec: oneKey + toCustomResource(list(20, "{target: 'spec.a#[10000]', literal: x}"))}
	},
	"nested high indexes": func() *workload {
		return &workload{spec: oneKey + toCustomResource(list(20, "{target: 'spec.a#"+strings.Repeat("[10000]", 98)+"', literal: x}"))}
	},
	"many selectors": func() *workload {
		return &workload{spec: oneKey + toCustomResource(list(10_000, "{target: 'spec.a[id=#].b', literal: x}"))}
	},
	"many fields under a long key": func() *workload {
		return &workload{spec: oneKey + toCustomResource("["+fromConfigMap("spec."+letters(500_000))+"]"), template: numbered(10_000, "k#: 1", "\n")}
	},
	"a template named many times": func() *workload {
		return &workload{spec: oneKey + toCustomResource(list(1000, fromConfigMap("spec"))), template: "a: " + letters(600_000)}
	},
	"a template of nothing but actions": func() *workload {
		return &workload{spec: oneKey + toCustomResource("["+fromConfigMap("spec")+"]"), template: strings.Repeat("{{1}}", 200_000)}
	},
	"dense YAML in several templates": func() *workload {
		return &workload{spec: oneKey + toCustomResource(list(100, fromConfigMap("spec.a#"))), template: list(15_000, "1")}
	},
	"one value in many templates": func() *workload {
		return &workload{spec: oneKey + "target: {template: {data: {" + numbered(3000, "k#: '{{ .v }}'", ", ") + "}}}", value: letters(500_000)}
	},
	"a list of long strings": func() *workload {
		return &workload{spec: oneKey + "target: {template: {data: {k: '{{ $l := list }}{{ range 2000 }}{{ $l = append $l (repeat 2 $.v) }}{{ end }}'}}}", value: letters(500_000)}
	},
	"a loop in many templates": func() *workload {
		return &workload{spec: oneKey + "target: {template: {data: {" + numbered(1000, "k#: '{{ range 500000 }}{{ end }}'", ", ") + "}}}"}
	},
}

func TestOversizedInputsAreRefused(t *testing.T) {
	for name, build := range oversized {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := build()
			_, err := w.render(t.Context(), w.externalSecret(t), 1)
			require.ErrorContains(t, err, "limit of its budget")
			assert.True(t, strings.HasPrefix(err.Error(), "spec."), err)
			assert.Less(t, len(err.Error()), 1000)
		})
	}
}

func TestTargetsOfOneMebibyteFitTheBudget(t *testing.T) {
	const keys = 10_000
	for name, w := range map[string]*workload{
		"one value":               {spec: oneKey + "target: {template: {data: {v: '{{ .v | b64enc | b64dec }}'}}}", value: letters(1 << 20)},
		"properties":              {spec: "data: " + list(1000, "{secretKey: k#, remoteRef: {key: k, property: k#}}"), value: "{" + numbered(1000, `"k#": "`+letters(1040)+`"`, ",") + "}"},
		"rewritten keys":          {spec: rewritten(`[{regexp: {source: '^k(.*)$', target: 'key-$1'}}, {transform: {template: '{{ .value | replace "-" "_" | upper }}'}}]`), secrets: keys, value: letters(104)},
		"a template for each key": {spec: oneFind + "target: {template: {data: {" + numbered(keys, "k#: '{{ .k# | trim }}'", ", ") + "}}}", secrets: keys, value: letters(104)},
		"a values.yaml": {
			spec:     oneKey + "target: {template: {templateFrom: [{configMap: {name: c, items: [{key: values.yaml}]}}]}}",
			template: numbered(keys, "service#:\n  password: {{ .v }}\n  host: "+letters(36), "\n"), value: letters(32),
		},
		"fields":                 {spec: oneFind + toCustomResource("["+fromConfigMap("spec.values")+"]"), template: numbered(keys, "k#: {{ .k# }}", "\n"), secrets: keys, value: letters(104)},
		"list items":             {spec: oneKey + toCustomResource("["+fromConfigMap("spec.users")+"]"), template: numbered(keys, "- {id: #, key: {{ .v }}}", "\n"), value: letters(104)},
		"the highest index":      {spec: oneKey + toCustomResource("[{target: 'spec.a[10000]', literal: '{{ .v }}'}]"), value: letters(1 << 20)},
		"a part of a large find": {spec: oneFind + "target: {template: {data: {v: '{{ .k0 }}'}}}", secrets: 15, value: letters(1 << 20)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			es := w.externalSecret(t)
			desired, err := w.render(t.Context(), es, 1)
			require.NoError(t, err)
			text, err := desired.Object.MarshalJSON()
			require.NoError(t, err)
			assert.Greater(t, len(text), 1<<20)

			change, err := targets.Plan(targets.PlanInput{ExternalSecret: es, Desired: desired, Live: desired.Object, Key: fingerprint.Random()})
			require.NoError(t, err)
			assert.Equal(t, targets.Leave, change.Action)
		})
	}
}

func TestEachRenderingStartsFromWhatTheReadsLeft(t *testing.T) {
	w := &workload{spec: oneKey + "target: {template: {data: {v: '{{ repeat 40 .v | len }}'}}}", value: letters(1 << 20)}
	_, err := w.render(t.Context(), w.externalSecret(t), 3)
	require.NoError(t, err)

	w.spec = "dataFrom: [{find: {path: k}}], " + w.spec
	w.secrets = 10
	_, err = w.render(t.Context(), w.externalSecret(t), 1)
	require.ErrorContains(t, err, `spec.target.template.data["v"]: line 1, column 4: the sync exceeds the memory limit`)
}

func TestACancelledSyncRendersNoMore(t *testing.T) {
	w := &workload{spec: oneKey + "target: {template: {data: {v: '{{ .v }}'}}}"}
	steps, es := pipeline.Pipeline{Environment: w}, w.externalSecret(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	inputs, err := steps.Fetch(ctx, es)
	require.NoError(t, err)
	cancel(errors.New("it is deleted"))
	_, err = steps.Render(es, inputs, inputs.Data, nil)
	require.ErrorContains(t, err, "it is deleted")
}
