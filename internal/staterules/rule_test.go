package staterules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/staterules"
)

func TestInvalidRules(t *testing.T) {
	nested := func(pattern string) string { return "match: {allOf: [{cel: 'true'}, {oneOf: [" + pattern + "]}]}" }
	observing := func(more string) string { return "observe: {apiVersion: v1, kind: Pod, " + more + "}" }
	for fields, message := range map[string]string{
		"dryrun: true":                     `spec: unknown field "dryrun"`,
		"dryRun: 'true'":                   "spec.dryRun: must be true or false",
		"reconcile: {deleteExtras: 'yes'}": "spec.reconcile.deleteExtras: must be true or false",
		"maxDeletions: '3'":                "spec.maxDeletions: cannot be this JSON string",
		"maxDeletions: -1":                 "spec.maxDeletions: must not be negative",
		"match: null":                      "spec.match: a pattern has exactly one of",

		nested("{Field: a, where: [$eq, 1]}"):              `spec.match.allOf[1].oneOf[0]: unknown field "Field"`,
		nested("{cel: 'true', allof: []}"):                 `unknown field "allof"`,
		nested("{}"):                                       "oneOf[0]: a pattern has exactly one of",
		nested("null"):                                     "oneOf[0]: a pattern has exactly one of",
		nested(""):                                         "oneOf: needs at least one pattern",
		nested("{field: a}"):                               "field and where go together",
		nested("{field: a, where: [$eq, 1, 2]}"):           "where: must be [operator, value]",
		nested("{field: a, where: [eq, 1]}"):               "where[0]: must be one of $eq",
		nested("{field: a, where: [$in, abc]}"):            "where[1]: $in needs a list, not a string",
		nested("{field: a, where: [$lt, true]}"):           "where[1]: $lt needs a number or a string, not a boolean",
		nested("{cel: 'objct.a'}"):                         "cel: line 1, column 1: undeclared reference to 'objct'",
		nested("{cel: '1 + 1'}"):                           "cel: must give a boolean, not int",
		nested("{cel: " + strings.Repeat("a", 4097) + "}"): "longer than 4096",

		"match: " + strings.Repeat("{oneOf: [", 33) + "{cel: 'true'}" + strings.Repeat("]}", 33): "at most 32 deep",

		"observe: {kind: Pod}":                            "spec.observe: needs a kind, and an apiVersion",
		observing("labelSelector: {matchLabels: {}}"):     "matchLabels is empty",
		observing("namespaces: shop"):                     `must be "*" or a list`,
		observing("namespaces: [a, '']"):                  "namespaces[1]",
		observing("namespaces: [team-*]"):                 "cannot be the name of a namespace",
		observing("labelSelector: {app: shop}"):           `unknown field "observe.labelSelector.app"`,
		observing("labelSelector: {matchLabels: {a: /}}"): "spec.observe.labelSelector",

		"reconcile: {}": "exactly one of deleteExtras",
		"reconcile: {deleteExtras: false, patch: {a: b}}":   "exactly one of deleteExtras",
		"reconcile: {deleteExtras: true, timeout: 1s}":      "need a webhook",
		"reconcile: {patch: {}}":                            "patch: must not be empty",
		"reconcile: {patch: [{op: add}]}":                   "spec.reconcile.patch",
		"reconcile: {patch: {metadata: null}}":              "metadata must be an object",
		"reconcile: {webhook: 'hook.example'}":              "http or https URL",
		"reconcile: {webhook: 'http://a', timeout: 0s}":     "above 0s",
		"reconcile: {webhook: 'http://a', caBundle: YQ==}":  "needs an https URL",
		"reconcile: {webhook: 'https://a', caBundle: YQ==}": "no PEM certificate",
	} {
		_, err := compile(t, fields)
		require.ErrorContains(t, err, message, fields)
	}
	_, err := staterules.Compile(map[string]any{})
	assert.Error(t, err)
}

func TestScope(t *testing.T) {
	for _, test := range []struct {
		kind, namespaces, listed, included string
	}{
		{"Pod", "'*'", "", "a b"},
		{"Pod", "[b, a, b]", "a b", "a b"},
		{"Pod", "[]", "", ""},
		{"Pod", "[home]", "home", "home"},
		{"Pod", "['*', kube-system]", "", "a b kube-system"},
		{"Namespace", "null", "", "a b"},
		{"Namespace", "'*'", "", "a b"},
		{"Namespace", "[a, home]", "", "a home"},
		{"Node", "[a]", "", "a b home kube-system"},
	} {
		rule, err := compile(t, "observe: {apiVersion: v1, kind: "+test.kind+", namespaces: "+test.namespaces+"}")
		require.NoError(t, err)
		namespaced := test.kind == "Pod"
		scope, err := rule.Scope(namespaced, "home")
		require.NoError(t, err)
		var included []string
		for _, name := range []string{"a", "b", "home", "kube-system"} {
			object := &unstructured.Unstructured{}
			if namespaced {
				object.SetNamespace(name)
			} else {
				object.SetName(name)
			}
			if scope.Includes(object) {
				included = append(included, name)
			}
		}
		assert.Equal(t, test.included, strings.Join(included, " "), test)
		assert.Equal(t, test.listed, strings.Join(scope.Namespaces(), " "), test)
	}
}
