package state_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
)

// applyExample applies a rule with the test's name and namespace.
func (w *world) applyExample(name string, replacements ...string) {
	w.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "state-reconciler", name))
	require.NoError(w, err)
	manifest := strings.NewReplacer(append(replacements, "[shop]", "["+w.name+"]")...).Replace(string(text))
	require.NotContains(w, manifest, "https://", "a test calls only its own webhook")
	w.kubectlApply(regexp.MustCompile(`(?m)^  name: .*`).ReplaceAllString(manifest, "  name: "+w.name))
}

func (w *world) kubectlApply(manifest string, flags ...string) {
	w.Helper()
	_, err := shell.Run(w.Context(), strings.ReplaceAll(manifest, "$NS", w.name), "kubectl", append([]string{"apply", "--filename=-"}, flags...)...)
	require.NoError(w, err)
}

func TestExampleNoHandMadeSecrets(t *testing.T) {
	w := parallelWorld(t)
	w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: target, labels: {reconcile.external-secrets.io/managed: 'true'}}}")
	w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: release}, type: helm.sh/release.v1}")
	w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: generated}, type: inlay.dev/generator-output}")
	w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: copy, annotations: {inlay.dev/replica-of: source/copy}}}")
	handMade := w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: hand-made}}")
	w.applyExample("no-hand-made-secrets.yaml")
	assert.Equal(t, "hand-made", w.awaitCounts(4, 1, 0).Offenders[0].Name)
	w.changeRule("{dryRun: null}")
	w.awaitGone(handMade)
}

func TestExampleRequiredLabel(t *testing.T) {
	w := parallelWorld(t)
	bare := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: bare}}")
	owned := w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: owned, labels: {team: a}}}")
	w.applyExample("required-label.yaml")
	w.awaitCounts(2, 0, 0)
	assert.Equal(t, map[string]string{"team": "unassigned"}, w.live(bare).GetLabels())
	w.assertUntouched(owned)
}

func TestExampleWebhook(t *testing.T) {
	w := parallelWorld(t)
	account := w.create("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $NS, name: a}, automountServiceAccountToken: true}")
	w.applyExample("webhook.yaml", "https://policy.example.com", w.serve(answer(`{"patch": {"automountServiceAccountToken": false}}`)).URL)
	w.awaitCounts(1, 0, 0)
	assert.Equal(t, false, w.live(account).Object["automountServiceAccountToken"])
}

// klander's rules spell true as yes, and use none of Inlay's additions.
func TestARuleWrittenForKlander(t *testing.T) {
	w := parallelWorld(t)
	kept := w.create("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $NS, name: default}}")
	extra := w.create("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $NS, name: extra}}")
	w.kubectlApply(`
apiVersion: datapio.co/v1
kind: StateReconciler
metadata: {name: $NS}
spec:
  observe: {apiVersion: v1, kind: ServiceAccount, namespaces: [$NS]}
  match:
    allOf:
      - {field: metadata.name, where: ['$in', ['default']]}
      - {field: 'secrets[*].name', where: ['$ne', null]}
  reconcile:
    deleteExtras: yes`)
	w.awaitGone(extra)
	w.awaitCounts(1, 0, 0)
	w.assertUntouched(kept)

	table, err := shell.Run(t.Context(), "", "kubectl", "get", "strecon", w.name)
	require.NoError(t, err)
	assert.Regexp(t, `ServiceAccount +1 +0 +Enforcing +True`, table)
}
