package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/check"
	"inlay.dev/inlay/internal/testenv/mototest"
)

// serveStores gives each provider the one answer that its case needs.
func serveStores(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	answer, status := `{"value": "planted"}`, http.StatusOK
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/v1/standby/"):
		http.Redirect(w, r, "https://"+r.Host, http.StatusTemporaryRedirect)
		return
	case strings.HasPrefix(path, "/v1/unmounted/"):
		answer, status = `{"errors": ["no handler for route"]}`, http.StatusNotFound
	case strings.HasPrefix(path, "/v1/secret/"), strings.HasPrefix(path, "/v1/sys/"):
		answer, status = `{"errors": []}`, http.StatusNotFound
	case path == "/v1/vaults":
		answer = `[{"id": "v", "name": "home"}]`
	case path == "/v1/vaults/v/items":
		answer = `[{"id": "i", "title": "db", "vault": {"id": "v"}}]`
	case path == "/v1/vaults/v/items/i":
		answer = `{"id": "i", "title": "db", "vault": {"id": "v"}}`
	case strings.HasPrefix(path, "/api/v1/"):
		answer = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": {"store.p12": "/w=="}}`
	case strings.HasSuffix(r.Header.Get("X-Amz-Target"), "BatchGetSecretValue"):
		answer = `{"Errors": [{"SecretId": "db", "ErrorCode": "AccessDeniedException"}]}`
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, answer)
}

// The cases follow the migration guide's table. TestCheckOfFiles has those that a flag allows, and the controller's tests have the holds.
func TestCheckFindsWhatIsStricter(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveStores))
	t.Cleanup(server.Close)
	mototest.Confine(t, server.URL)
	const (
		token    = "{name: token, key: token}"
		fake     = `fake: {data: [{key: db, value: '{"a": "planted", "b": "planted-too"}'}]}`
		extract  = "dataFrom: [{extract: {key: db}}]"
		password = "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: app}}}]"
		dynamic  = "dataFrom: [{sourceRef: {generatorRef: {kind: VaultDynamicSecret, name: app}}}]"
	)
	vault := func(path string) string {
		return fmt.Sprintf("vault: {server: %q, path: %s, auth: {tokenSecretRef: %s}}", server.URL, path, token)
	}
	webhook := func(url, more string) string { return fmt.Sprintf("webhook: {url: '%s', %s}", server.URL+url, more) }
	onePassword := fmt.Sprintf("onepassword: {connectHost: %q, vaults: {home: 1}, auth: {secretRef: {connectTokenSecretRef: %s}}}", server.URL, token)
	rendering := func(text string) string { return extract + ", target: {template: {data: {v: '" + text + "'}}}" }
	generator := func(kind, spec string) string {
		return fmt.Sprintf("{apiVersion: generators.external-secrets.io/v1alpha1, kind: %s, metadata: {name: app}, spec: {%s}}", kind, spec)
	}
	leased := generator("VaultDynamicSecret", "path: db/creds/app, provider: {"+strings.TrimPrefix(strings.TrimSuffix(vault("db"), "}"), "vault: {")+"}")
	merging := func(property string) string {
		return "data: [{secretKey: k, remoteRef: {key: db, property: " + property + "}}], target: {name: shared, creationPolicy: Merge}"
	}

	for reason, c := range map[string]struct{ provider, spec, other, want string }{
		"a kubeconfig that runs a program": {
			provider: "kubernetes: {authRef: {name: kubeconfig, key: config}}", want: "blocker store",
			other: fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: kubeconfig}, stringData: {config: '{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q}}], users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: "true"}}}]}'}}`, server.URL),
		},
		"a redirect":              {provider: vault("standby"), want: "blocker fetch .*redirects to"},
		"a missing mount":         {provider: vault("unmounted"), spec: extract + ", target: {deletionPolicy: Delete}", want: "blocker fetch .*nothing is mounted"},
		"a key that leaves it":    {provider: vault("secret"), spec: "dataFrom: [{extract: {key: a/../db}}]", want: "blocker fetch .*segment"},
		"a find with no folder":   {provider: vault("secret"), spec: "dataFrom: [{find: {path: gone, name: {regexp: .}}}]", want: "blocker fetch .*not found"},
		"a 1Password property":    {provider: onePassword, spec: "dataFrom: [{extract: {key: db, property: absent}}]", want: "blocker fetch .*no field"},
		"1Password metadata":      {provider: onePassword, spec: "dataFrom: [{extract: {key: db, metadataPolicy: Fetch}}]", want: "blocker fetch .*metadata"},
		"an empty 1Password path": {provider: onePassword, spec: `dataFrom: [{find: {path: "", name: {regexp: .}}}]`, want: "blocker fetch .*no such item"},
		"an Azure path": {
			provider: fmt.Sprintf("azurekv: {vaultUrl: %q, tenantId: t, authSecretRef: {clientId: %[2]s, clientSecret: %[2]s}}", strings.Replace(server.URL, "http", "https", 1), token),
			spec:     "dataFrom: [{find: {path: team}}]", want: "blocker fetch .*has no paths",
		},
		"a binary key in JSON": {
			provider: fmt.Sprintf("kubernetes: {server: {url: %q}, auth: {token: {bearerToken: %s}}}", server.URL, token),
			spec:     "data: [{secretKey: k, remoteRef: {key: db}}]", want: "blocker fetch .*not UTF-8",
		},
		"a denied match": {
			provider: fmt.Sprintf("aws: {service: SecretsManager, region: eu-west-1, auth: {secretRef: {accessKeyIDSecretRef: %[1]s, secretAccessKeySecretRef: %[1]s}}}", token),
			spec:     "dataFrom: [{find: {path: d, name: {regexp: .}}}]", want: "blocker fetch .*AccessDenied",
		},
		"a region that is none": {
			provider: fmt.Sprintf("aws: {service: SecretsManager, region: s3, auth: {secretRef: {accessKeyIDSecretRef: %[1]s, secretAccessKeySecretRef: %[1]s}}}", token),
			want:     "blocker store .*not the name of a region",
		},
		"a Google key that names others": {
			provider: "gcpsm: {projectID: team-a, auth: {secretRef: {secretAccessKeySecretRef: {name: google, key: key}}}}", want: "blocker store .*type must be",
			other: `{apiVersion: v1, kind: Secret, metadata: {name: google}, stringData: {key: '{"type": "external_account"}'}}`,
		},
		"a host from a key":      {provider: "webhook: {url: 'https://{{ .remoteRef.key }}.invalid/'}", want: "blocker store .*may not depend on a key"},
		"a missing key, printed": {provider: webhook("/{{ .auth.region }}", ""), want: "blocker fetch .*no key"},
		"a webhook's metadata":   {provider: webhook("/", ""), spec: "dataFrom: [{extract: {key: db, metadataPolicy: Fetch}}]", want: "blocker fetch .*no metadata"},
		"a costly jsonPath":      {provider: webhook("/", "result: {jsonPath: '$..a..b'}"), want: "blocker fetch .*the limit is"},
		"a costly property":      {spec: "data: [{secretKey: k, remoteRef: {key: db, property: '@dig:a'}}]", want: "blocker fetch .*multiply"},
		"a function's bad input": {spec: rendering("{{ hexdec .a }}"), want: "blocker template .*hexdec"},
		"a template's limit":     {spec: rendering("{{ repeat 1000000000 .a }}"), want: "blocker template .*limit"},
		"a password's limit":     {spec: password, other: generator("Password", "length: 5000, allowRepeat: true"), want: "blocker generator .*length"},
		"others' keys":           {other: "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {theirs: x}}", want: "blocker target .*inlay.dev/adopt"},
		"two writers of a key": {
			spec: merging("a"), want: "blocker target .*writes other values to Secret default/shared, at data.k",
			other: "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: other}, spec: {secretStoreRef: {name: store}, " + merging("b") + "}}",
		},
		"a dynamic secret that is read once": {spec: dynamic + ", refreshPolicy: CreatedOnce", other: leased, want: "warning change .*replaced before"},
		"one that its target cannot replace": {spec: dynamic + ", target: {immutable: true}", other: leased, want: "warning change .*stop being Ready"},
		"the operator's environment": {
			other: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: eso, labels: {app.kubernetes.io/name: external-secrets}},
  spec: {template: {spec: {containers: [{env: [{name: VAULT_NAMESPACE, value: planted}]}]}}}}`,
			want: "warning identity sets VAULT_NAMESPACE",
		},
	} {
		stdout, stderr, _ := runOffline(t, fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: planted}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store}, spec: {provider: {%s}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app}, spec: {secretStoreRef: {name: store}, %s}}
---
%s`, cmp.Or(c.provider, fake), cmp.Or(c.spec, extract), c.other), "check", "-", "--fetch", "--output=json", "--webhook-allowed-hosts=127.0.0.1")
		var report check.Report
		require.NoError(t, json.Unmarshal([]byte(stdout), &report), "%s: %s", reason, stderr)
		var found strings.Builder
		for _, finding := range report.Findings {
			fmt.Fprintln(&found, finding.Severity, finding.Topic, finding.Message)
		}
		assert.Regexp(t, c.want, found.String(), reason)
		assert.NotContains(t, stdout+stderr, "planted", reason)
	}
}
