package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		putFile(t, folder, name, content)
	}
	return folder
}

func fluxKustomization(name, path, more string) string {
	return "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name + ", namespace: flux-system}\n" +
		"spec: {interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: flux-system}, path: " + path + more + "}\n"
}

const plainConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: a}}"

func TestWhatIsNotBuiltShowsInEveryFormat(t *testing.T) {
	folder, _ := copyFleet(t)
	_, run := copyFleet(t)
	for command, formats := range map[string][]string{
		"get": {"table", "tree", "json"}, "build": {"yaml", "json"}, "test": {"text", "junit", "github"}, "diff": {"text", "markdown", "json"},
	} {
		for _, format := range formats {
			args := []string{command, "--root", "clusters/edge", "-o", format}
			if command == "diff" {
				args = append(args, "--base", folder)
			}
			stdout, _, _ := run(args...)
			assert.Contains(t, stdout, "skipped", args)
			assert.Contains(t, stdout, "vendor", args)
			assert.NotContains(t, stdout, "No changes.", args)
		}
	}
}

func TestTheTopIsWhereThePathsExist(t *testing.T) {
	inGit := folderOf(t, map[string]string{
		".git/HEAD": "", "k/clusters/a/ks.yaml": fluxKustomization("app", "./k/apps/a", ""), "k/clusters/b/ks.yaml": fluxKustomization("other", "./k/apps/b", ""),
		"k/apps/a/a.yaml": plainConfigMap, "k/apps/b/a.yaml": plainConfigMap,
	})
	pushed := folderOf(t, map[string]string{".git/HEAD": "", "k/clusters/a/ks.yaml": fluxKustomization("app", "./apps/a", ""), "k/apps/a/a.yaml": plainConfigMap})
	for _, args := range [][]string{
		{inGit + "/k", "--root", "clusters/a"}, {inGit + "/k", "--root", "k/clusters/a"}, {inGit + "/k/clusters/a"}, {inGit + "/k/apps/a", "--root", "k/clusters/a"},
		{pushed + "/k"}, {pushed + "/k/apps"}, {pushed}, {pushed, "--root", "k/clusters/a"},
	} {
		stdout, stderr, code := runOffline(t, "", append([]string{"get", "--path"}, args...)...)
		assert.Zero(t, code, "%v: %s", args, stderr)
		assert.Regexp(t, `flux-system/app +built +1 `, stdout, args)
	}

	argo := folderOf(t, map[string]string{"a.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}}"})
	for _, folder := range []string{argo, folderOf(t, map[string]string{"a/a.yaml": plainConfigMap, "b/a.yaml": plainConfigMap})} {
		_, stderr, code := runOffline(t, "", "test", "--path", folder)
		assert.Equal(t, exitFailed, code)
		assert.Contains(t, stderr, "has no Flux Kustomization")
	}
}

func TestCiphertextIsNeverTakenForAValue(t *testing.T) {
	folder, run := copyFleet(t)
	sealed := filepath.Join(folder, "infra/secrets.sops.yaml")
	stdout, stderr, code := runOffline(t, plainConfigMap, "render", "-", "--values", sealed)
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, "is encrypted with SOPS")
	assert.Empty(t, stdout)

	content, err := os.ReadFile(sealed)
	require.NoError(t, err)
	putFile(t, folder, "infra/secrets.sops.yaml", regexp.MustCompile(`(?s)\nsops:.*`).ReplaceAllString(string(content), "\n"))
	stdout, stderr, code = run("build", "shop", "--show-secrets")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, "inlay: infra/secrets.sops.yaml:")
	assert.NotContains(t, stdout, "ENC[")
}

const (
	tokenStore = `{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: vault, namespace: a},
  spec: {provider: {vault: {server: "https://${VAULT}", path: kv, version: v2, auth: {tokenSecretRef: {name: token, key: token}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: token, namespace: a}, spec: {secretStoreRef: {name: first}, data: [{secretKey: token, remoteRef: {key: k}}]}}`
	namedByVariable = `apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: "${APP}-db", namespace: a}
spec: {refreshInterval: "${EVERY:=1h}", secretStoreRef: {name: vault}, target: {name: "${APP}"}, data: [{secretKey: a, remoteRef: {key: "${APP}"}}]}
`
)

func TestCheckBuildsARepositoryAndBlamesNothingOnWhatItCannotKnow(t *testing.T) {
	folder := folderOf(t, map[string]string{
		"clusters/a/ks.yaml":     fluxKustomization("app", "./app", ", postBuild: {substitute: {APP: shop, VAULT: vault.example.com}}"),
		"clusters/b/ks.yaml":     fluxKustomization("app", "./app", ", postBuild: {substitute: {APP: blog, VAULT: vault.example.com}}"),
		"app/kustomization.yaml": "resources: [store.yaml, es.yaml, operator.yaml]\npatches: [{path: patch.yaml, target: {name: token}}]",
		"app/store.yaml":         "---\n" + tokenStore, "app/es.yaml": namedByVariable,
		"app/patch.yaml":    "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: any}, spec: {refreshInterval: 2h}}",
		"app/operator.yaml": "{apiVersion: operator.external-secrets.io/v1alpha1, kind: OperatorConfig, metadata: {name: cluster}}",
		".git/HEAD":         "",
		"tsconfig.json":     "{\n  // A comment.\n  \"a\": [1,],\n}",
	})
	built, stderr, code := runOffline(t, "", "build", "--path", folder, "--root", "clusters/a")
	require.Zero(t, code, stderr)
	for source, checked := range map[string]int64{folder: 6, folder + "/clusters/a": 3, "-": 3} {
		stdout, stderr, code := runOffline(t, built, "check", source, "-o", "json")
		assert.Zero(t, code, stdout+stderr)
		assert.Equal(t, checked, gjson.Get(stdout, "checked").Int(), source)
	}
	stdout, stderr, code := runOffline(t, "", "check", folder, "--files")
	assert.Zero(t, code, stdout+stderr)
	assert.Contains(t, stderr, "patch.yaml: not checked: it is a kustomize patch")
	assert.Contains(t, stderr, "not checked: a field has a variable")

	putFile(t, folder, "app/es.yaml", regexp.MustCompile("refreshInterval").ReplaceAllString(namedByVariable, "misspelt"))
	stdout, _, code = runOffline(t, "", "check", folder)
	assert.Equal(t, exitFailed, code)
	assert.Regexp(t, `(?s)a/blog-db.*misspelt.*app/es.yaml:1.*a/shop-db`, stdout)
	stdout, _, _ = runOffline(t, "", "check", folder, "--files")
	assert.Contains(t, stdout, "misspelt", "a variable excuses only its own field")
}
