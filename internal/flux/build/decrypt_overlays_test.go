package build_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

const (
	everything = "--unencrypted-suffix=_unencrypted"
	component  = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
)

// modes are the ways to tell sops what to encrypt. Each covers the key password_enc below the comment sops:enc.
var modes = []string{
	onlyData, everything, "--encrypted-suffix=_enc", "--unencrypted-regex=^(apiVersion|kind|metadata)$",
	"--encrypted-comment-regex=sops:enc", "--unencrypted-comment-regex=sops:dec",
}

func marked(kind, metadata, field, content string) string {
	return fmt.Sprintf("# sops:dec\napiVersion: v1\n# sops:dec\nkind: %s\n# sops:dec\nmetadata: {%s}\n%s:\n  # sops:enc\n  password_enc: %s\n",
		kind, metadata, field, content)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // A string always has a JSON form.
	return string(quoted)
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func previewOf(t *testing.T, spec string, source files) build.Result {
	t.Helper()
	given := input(t, "decryption: {provider: sops}, "+spec, source)
	given.Preview = &build.Preview{}
	result := mustBuild(t, given)
	for i, remark := range result.Remarks {
		require.NoError(t, remark.Err)
		assert.NotContains(t, fmt.Sprint(result.Objects[i].Object), "ENC[")
	}
	return result
}

func TestAnEncryptedSourceBuildsAsItsPlainFormDoes(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	const target = "target: {kind: Secret}"
	base := marked("Secret", "name: login", "stringData", password+"\n  # a remark\n  user: shop\n  gone: x\n  empty: ''")
	patch := marked("Secret", "name: login", "stringData", "from-patch\n  added: \"007\"")
	other := marked("ConfigMap", "name: other, labels: {version: 1}", "data", `"a: \"b\"\n\tc é\x7f "`) +
		"list_enc:\n  # a remark\n  - {number: 3, half: 0.5, flag: true, nothing: null}\n"
	plainPatch := secret("user: other\n  more: plain\n  gone: null")

	overlays := func(base, patch, other string) map[string]struct {
		spec   string
		source files
	} {
		with := func(kustomization string, more files) files {
			source := files{"a.yaml": base, "p.yaml": patch, "kustomization.yaml": "resources: [a.yaml]\n" + kustomization}
			maps.Copy(source, more)
			return source
		}
		return map[string]struct {
			spec   string
			source files
		}{
			"a namespace, a prefix and labels": {"targetNamespace: shop, namePrefix: x-", with("labels: [{pairs: {a: b}}]", nil)},
			"several kinds in one file":        {"", with("", files{"a.yaml": base + "---\n" + other + "---\n" + configMap("plain", "k: v")})},
			"a plain patch file":               {"", with("patches: [{path: p.yaml}]", files{"p.yaml": plainPatch})},
			"a plain patch in the spec":        {"patches: [{patch: " + quote(plainPatch) + "}]", with("", nil)},
			"a JSON patch that moves a value": {"", with("patches: [{"+target+", patch: "+quote(
				`[{"op": "move", "from": "/stringData/password_enc", "path": "/stringData/moved"}, {"op": "add", "path": "/type", "value": "a/b"}]`)+"}]", nil)},
			"an encrypted patch file":       {"", with("patches: [{path: p.yaml}]", nil)},
			"one with an odd name":          {"", with("patches: [{path: p.yaml.enc}]", files{"p.yaml.enc": patch})},
			"one in the older field":        {"", with("patchesStrategicMerge: [p.yaml]", nil)},
			"one in the kustomization file": {"", with("patches: [{"+target+", patch: "+quote(patch)+"}]", nil)},
			"one in the spec":               {"patches: [{" + target + ", patch: " + quote(patch) + "}]", with("", nil)},
			"one in a component":            {"components: [part]", with("", files{"part/kustomization.yaml": component + "patches: [{path: ../p.yaml}]"})},
			"one in a transformer":          {"", with("transformers: [t.yaml]", files{"t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: p.yaml, " + target + "}"})},
			"a replacement into another Secret": {"", with(`replacements: [{source: {name: login, fieldPath: stringData.password_enc},
  targets: [{select: {name: second}, fieldPaths: [stringData.a]}]}]`, files{"a.yaml": base + "---\n" + strings.Replace(secret("a: b"), "login", "second", 1)})},
		}
	}

	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			encrypt := func(text string) string {
				encrypted := key.Encrypt(t, "a.yaml", text, mode)
				require.Contains(t, encrypted, "password_enc: ENC[")
				return encrypted
			}
			plain := overlays(base, patch, other)
			for name, overlay := range overlays(encrypt(base), encrypt(patch), encrypt(other)) {
				t.Run(name, func(t *testing.T) {
					want := mustBuild(t, input(t, plain[name].spec, plain[name].source))
					assert.Equal(t, want.Objects, mustBuild(t, withKey(t, key, overlay.spec, overlay.source)).Objects)
					if mode != everything {
						assert.Equal(t, names(want), names(previewOf(t, overlay.spec, overlay.source)), "with no key")
					}
				})
			}
		})
	}
}

func TestAGeneratorMergesIntoAnEncryptedSecret(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	result := mustBuild(t, withKey(t, key, "", files{
		"kustomization.yaml": "resources: [a.yaml]\nsecretGenerator: [{name: login, behavior: merge, literals: [user=shop]}]",
		"a.yaml":             key.Encrypt(t, "a.yaml", marked("Secret", "name: login", "data", inBase64(password)), onlyData),
	}))
	assert.Equal(t, map[string]any{"user": inBase64("shop"), "password_enc": inBase64(password)}, result.Objects[0].Object["data"])
}

func TestAKeyIsNeededOnlyForWhatIsApplied(t *testing.T) {
	key, lost := sopstest.NewAgeKey(t), sopstest.NewAgeKey(t)
	source := files{"a.yaml": lost.Encrypt(t, "a.yaml", secret("a: b"), onlyData), "b.yaml": configMap("kept", "k: v")}
	deletion := quote("{$patch: delete, apiVersion: v1, kind: Secret, metadata: {name: login}}")
	assert.Equal(t, []string{"kept"}, names(mustBuild(t, withKey(t, key, "patches: [{patch: "+deletion+"}]", source))))
}

func TestAPreviewLeavesOutWhatOnlyAKeyCanName(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	result := previewOf(t, "", files{
		"a.yaml": key.Encrypt(t, "a.yaml", secret("a: b")) + "---\n" + key.Encrypt(t, "a.yaml", configMap("named", "k: v"), onlyData),
		"b.yaml": key.Encrypt(t, "a.yaml", secret("a: b")),
	})
	assert.Equal(t, []string{"named"}, names(result))
	assert.True(t, placeholder.In(result.Objects[0].Object))
	assert.True(t, result.LeftOut)
}

func TestGeneratorFileFormats(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	const realm = "{ \"secret\": \"" + password + "\" }"
	binary, yaml, env := key.Encrypt(t, "blob", realm), key.Encrypt(t, "a.yaml", "a: b\ndata: c\n"), key.Encrypt(t, "a.env", "A=b\n")
	for _, test := range []struct{ reason, field, entry, content, want string }{
		{"a binary file gives its bytes under a key of JSON", "files", "realm.json=realm.json.enc", binary, realm},
		{"or YAML", "files", "realm.yaml=realm", binary, realm},
		{"or dotenv", "files", "realm.env=realm.bin", binary, realm},
		{"or INI", "files", "realm.ini=realm.txt", binary, realm},
		{"sops takes this name for a binary file's", "files", ".dockerconfigjson", binary, realm},
		{"a binary file can be stored as YAML", "files", "realm.json=realm.enc", key.Encrypt(t, "blob", realm, "--output-type=yaml"), realm},
		{"a JSON file may have only data", "files", "realm.json", key.Encrypt(t, "a.json", `{"data": "x"}`), "{\n\t\"data\": \"x\"\n}\n"},
		{"a key with no format takes a YAML file whole", "files", "config=a.yaml", yaml, "a: b\ndata: c\n"},
		{"and a JSON file", "files", "config=a.json", key.Encrypt(t, "a.json", `{"a": "b"}`), "{\n\t\"a\": \"b\"\n}\n"},
		{"and a dotenv file", "files", "config=a.env", env, "A=b\n"},
		{"an env file can be binary", "envs", "vars.txt", key.Encrypt(t, "vars.txt", "A=b\n"), "b"},
		{"or stored as JSON", "envs", "a.env", key.Encrypt(t, "a.env", "A=b\n", "--output-type=json"), "b"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			name := test.entry[strings.Index(test.entry, "=")+1:]
			source := files{"kustomization.yaml": fmt.Sprintf("secretGenerator: [{name: a, %s: [%s]}]", test.field, test.entry), name: test.content}
			data := mustBuild(t, withKey(t, key, "", source)).Objects[0].Object["data"]
			require.Len(t, data, 1)
			for _, value := range data.(map[string]any) {
				assert.Equal(t, inBase64(test.want), strings.ReplaceAll(value.(string), "\n", ""))
			}
			assert.Len(t, previewOf(t, "", source).Objects, 1)
			_, err := build.Build(t.Context(), input(t, "", source))
			require.Error(t, err, "with no spec.decryption")
		})
	}

	inline := mustBuild(t, withKey(t, key, "", files{"a.yaml": secret("a.env: " + quote(env))}))
	assert.Equal(t, map[string]any{"a.env": "A=b\n"}, inline.Objects[0].Object["stringData"])
}

func TestAFileThatASecretNamesIsDecryptedForAConfigMapInAnyOrder(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	result := mustBuild(t, withKey(t, key, "", files{
		"kustomization.yaml":   "resources: [a, b]",
		"a/kustomization.yaml": "configMapGenerator: [{name: a, envs: [../x.env]}]",
		"b/kustomization.yaml": "secretGenerator: [{name: b, envs: [../x.env]}]",
		"x.env":                key.Encrypt(t, "x.env", "k=v\n"),
	}))
	assert.Equal(t, map[string]any{"k": "v"}, result.Objects[0].Object["data"])
}
