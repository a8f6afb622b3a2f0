package crds_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/kubetest"
)

// No controller runs, so the columns are the same whichever serves the objects.
func TestColumnsShowTargetsAndDefaults(t *testing.T) {
	cluster, err := kubetest.Start(kubetest.InlayCRDs())
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	shell, err := cluster.NewShell(t.TempDir())
	require.NoError(t, err)
	kubectl := func(input string, args ...string) string {
		output, err := shell.Run(t.Context(), input, "kubectl", args...)
		require.NoError(t, err)
		return output
	}

	const reads = "dataFrom: [{extract: {key: a}}], secretStoreRef: {name: vault"
	const pushes = "{selector: {secret: {name: login}}, secretStoreRefs: [{name: vault}]}"
	for _, test := range []struct{ version, kind, name, spec, suspension, row string }{
		{"v1", "ExternalSecret", "plain", "{" + reads + "}}", "", "plain SecretStore vault 1h Secret plain Periodic"},
		{"v1", "ExternalSecret", "set", "{" + reads + ", kind: ClusterSecretStore}, refreshInterval: 5m, refreshPolicy: OnChange, target: {name: other, manifest: {apiVersion: v1, kind: ConfigMap}}}",
			"RolledBack", "set ClusterSecretStore vault 5m ConfigMap other RolledBack OnChange"},
		{"v1", "ClusterExternalSecret", "plain", "{externalSecretSpec: {" + reads + "}}}", "", "plain vault 1h Secret plain"},
		{"v1", "ClusterExternalSecret", "named", "{externalSecretName: child, refreshTime: 1m, externalSecretSpec: {" + reads + "}}}", "", "named vault 1m Secret child"},
		{"v1", "ClusterExternalSecret", "set", "{externalSecretName: child, externalSecretSpec: {" + reads + "}, target: {name: other}}}", "", "set vault 1h Secret other"},
		{"v1", "SecretStore", "store", "{provider: {fake: {data: []}}}", "Suspended", " Suspended"},
		{"v1", "ClusterSecretStore", "store", "{provider: {fake: {data: []}}}", "Suspended", " Suspended"},
		{"v1alpha1", "PushSecret", "plain", pushes, "StoreSuspended", " login vault 1h StoreSuspended"},
		{"v1alpha1", "PushSecret", "labels", "{selector: {generatorRef: {kind: Password, name: made}}, secretStoreRefs: [{labelSelector: {}}]}", "", " made (by label) 1h"},
		{"v1alpha1", "ClusterPushSecret", "plain", "{pushSecretSpec: " + pushes + "}", "", " login vault"},
	} {
		kubectl("---\n{apiVersion: external-secrets.io/"+test.version+", kind: "+test.kind+", metadata: {name: "+test.name+"}, spec: "+test.spec+"}", "create", "--filename=-")
		if test.suspension != "" {
			kubectl("", "patch", test.kind, test.name, "--subresource=status", "--type=merge",
				`--patch={"status": {"conditions": [{"type": "Suspended", "status": "True", "reason": "`+test.suspension+`"}]}}`)
		}
		// Some rows start with an age.
		row := strings.Join(strings.Fields(kubectl("", "get", test.kind, test.name, "--no-headers", "--output=wide")), " ")
		assert.True(t, strings.HasSuffix(row, test.row), "%s: %q does not end in %q", test.kind, row, test.row)
	}
}
