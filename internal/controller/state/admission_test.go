package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

func TestAdmission(t *testing.T) {
	w := parallelWorld(t)
	matching := func(pattern string) string { return configMaps + deletes + "match: " + pattern }
	acting := func(action string) string { return configMaps + mustBeGood + "reconcile: " + action }
	observing := func(observer string) string { return mustBeGood + deletes + "observe: " + observer }
	selecting := func(expression string) string {
		return observing("{apiVersion: v1, kind: Pod, namespaces: '*', labelSelector: {matchExpressions: [" + expression + "]}}")
	}
	require.NoError(t, w.tryRule(selecting("{key: a, operator: NotIn, values: [b]}, {key: c, operator: Exists}"), client.DryRunAll))
	for spec, refusal := range map[string]string{
		matching("{}"):                                "exactly one of oneOf",
		matching("{field: a}"):                        "field and where go together",
		matching("{cel: 'true', where: [$eq, 1]}"):    "field and where go together",
		matching("{field: a, where: [$eq]}"):          "at least 2 items",
		matching("{oneOf: []}"):                       "at least 1 items",
		matching("{cel: 'true', allOf: [{cel: a}]}"):  "exactly one of oneOf",
		matching("{cel: 'true', oneof: [{cel: a}]}"):  "no other field than oneOf",
		acting("{}"):                                  "exactly one of deleteExtras",
		acting("{deleteExtras: true, patch: {a: b}}"): "exactly one of deleteExtras",
		acting("{deleteExtras: true, dryRun: true}"):  "no other field than deleteExtras",
		acting("{deleteExtras: true, timeout: 1s}"):   "need a webhook",
		acting("{patch: {}}"):                         "at least 1 properties",
		acting("{webhook: 'file:///hook'}"):           "http or https URL",
		acting("{webhook: 'http://a', timeout: 2m}"):  "up to 1m",

		acting("{webhook: 'http://a', caBundle: YQ==}"):  "needs an https URL",
		selecting("{key: a, operator: in, values: [b]}"): "In or NotIn",
		selecting("{key: a, operator: NotIn, value: b}"): "In or NotIn",

		observing("{apiVersion: v1, kind: Pod, namespaces: '*', labelSelector: {matchLabels: {app: }}}"): "its label has no value",
		observing("{apiVersion: v1, kind: Pod, namespaces: '*', labelselector: {}}"):                     "no other field than apiVersion",
		observing("{apiVersion: v1, kind: Pod, namespaces: '*', labelSelector: {matchLabel: {a: b}}}"):   "no other field than matchLabels",

		configMaps + mustBeGood + deletes + "dryrun: true":     "no other field than observe",
		configMaps + mustBeGood + deletes + "maxDeletions: -1": "greater than or equal to 0",
	} {
		require.ErrorContains(t, w.tryRule(spec, client.DryRunAll), refusal, spec)
	}
	for _, operand := range []string{"null", "1.5", "true", "''", "[a, 1]", "{a: {b: null}}"} {
		assert.NoError(t, w.tryRule(matching("{field: a, where: [$eq, "+operand+"]}"), client.DryRunAll), operand)
	}
}

func TestAnInvalidRuleChangesNothing(t *testing.T) {
	w := parallelWorld(t)
	offender := w.configMap("offender", "bad")
	w.rule(configMaps + deletes + "match: {oneOf: [{feild: metadata.name, where: [$eq, offender]}]}")
	found := w.awaitReason(datapiov1.ReasonInvalidRule)
	assert.Equal(t, `spec.match.oneOf[0]: unknown field "feild"`, ready(found).Message)
	assert.Equal(t, datapiov1.ReasonNotObserving, compliant(found).Reason)
	assert.Equal(t, "Warning", w.awaitEvent(datapiov1.ReasonInvalidRule).Type)

	w.changeRule("{observe: {namespaces: null}, match: {oneOf: [{cel: 'false'}]}}")
	assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonInvalidRule)).Message, "spec.observe.namespaces")
	w.assertUntouched(offender)

	w.changeRule("{observe: {namespaces: [$NS]}}")
	w.awaitGone(offender)
}
