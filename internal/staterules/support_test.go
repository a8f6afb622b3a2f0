package staterules_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"inlay.dev/inlay/internal/staterules"
)

// parse gives numbers the types that they have in an object from the API server.
func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

// compile puts the given fields in the place of those of a valid spec.
func compile(t *testing.T, fields string) (*staterules.Rule, error) {
	t.Helper()
	spec := parse(t, "{observe: {apiVersion: v1, kind: Pod, namespaces: '*'}, match: {field: a, where: [$eq, 1]}, reconcile: {deleteExtras: true}}")
	for name, value := range parse(t, fields) {
		spec[name] = value
	}
	return staterules.Compile(map[string]any{"spec": spec})
}

func judge(t *testing.T, pattern, object string) staterules.Verdict {
	t.Helper()
	rule, err := compile(t, "match: "+pattern)
	require.NoError(t, err, pattern)
	return rule.Judge(parse(t, object))
}
