package sops

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// store is an open store whose ConfigMap a test can change.
type store struct {
	providers.Client
	key   sopstest.AgeKey
	files map[string][]byte
}

func settings() *v1.SOPSProvider {
	return &v1.SOPSProvider{
		KeysRef: &v1.SOPSSecretSelector{Name: "keys"},
		Source:  v1.SOPSSource{ConfigMap: &v1.SOPSConfigMapSelector{Name: "files"}},
	}
}

func configMap(files map[string][]byte) providers.Object {
	return providers.Object{Reference: v1.ObjectReference{Kind: v1.ConfigMapKind, Namespace: providertest.Namespace, Name: "files"}, Data: files}
}

func openStore(t *testing.T, plaintexts map[string]string) store {
	t.Helper()
	opened := store{key: sopstest.NewAgeKey(t), files: map[string][]byte{}}
	for name, plaintext := range plaintexts {
		opened.files[name] = []byte(opened.key.Encrypt(t, name, plaintext))
	}
	credentials := providertest.Credentials{Objects: []providers.Object{
		configMap(opened.files), providertest.Secret("keys", map[string]string{"team.agekey": opened.key.File}),
	}}
	opened.Client = providertest.Open(t, Provider, credentials.Config(v1.Provider{SOPS: settings()}))
	return opened
}

func TestGet(t *testing.T) {
	store := openStore(t, map[string]string{
		"app.yaml": `# a comment
agent: "007"
version: "1.10"
big: 9007199254740993
huge: "123456789012345678901234567890"
round: 1000000000000000000000.0
small: 0.00000001
enabled: true
nothing: null
empty: ""
markup: "<a href=\"x\">&\\ \t\u2028é"
raw: !!binary /wD+
tls.crt: |
  one
    two

when: 2024-02-03T04:05:06Z
base: &base {host: db, port: 5432}
prod:
  <<: *base
  port: 6432
list:
  # another comment
  - first
  - name: second
`,
		"app.json":    `{"big": 9223372036854775807, "db": {"password": "p\r\nw"}, "none": []}`,
		"app.env":     "# comment\nAGENT=007\nVERSION=1.10\nURL=a=b#c\nLINES=one\\ntwo\nQUOTED=\"x\"\nLATIN=caf\xe9\nTWICE=1\nTWICE=2\n",
		"windows.env": "\uFEFFFIRST=one\r\nNOTE_unencrypted=two\r\n",
		"app.ini":     "top = 1.10\n[db]\nuser = 007\n[cache]\nttl = 5\n[db]\nport = 1\n",
		"blob.p12":    "\x00\xff\xfe\r\n",
		"account.enc": `{"id": 1.10}`,
		"two.yaml":    "a: 1\n---\nb: 2\n",
	})
	for _, test := range []struct{ reason, file, property, want string }{
		{"leading zeros stay", "app.yaml", "agent", "007"},
		{"trailing zeros stay", "app.yaml", "version", "1.10"},
		{"an integer is no float", "app.yaml", "big", "9007199254740993"},
		{"digits in a string stay", "app.yaml", "huge", "123456789012345678901234567890"},
		{"a large float has no exponent", "app.yaml", "round", "1000000000000000000000"},
		{"a small float has no exponent", "app.yaml", "small", "0.00000001"},
		{"a boolean is lowercase, though SOPS stores True", "app.yaml", "enabled", "true"},
		{"null is empty", "app.yaml", "nothing", ""},
		{"an empty value exists", "app.yaml", "empty", ""},
		{"nothing is escaped", "app.yaml", "markup", "<a href=\"x\">&\\ \t\u2028é"},
		{"bytes that are not UTF-8 stay", "app.yaml", "raw", "\xff\x00\xfe"},
		{"a literal key wins over a path, and lines stay", "app.yaml", "tls.crt", "one\n  two\n"},
		{"a time is RFC 3339", "app.yaml", "when", "2024-02-03T04:05:06Z"},
		{"a merge key is followed, and a map is JSON", "app.yaml", "prod", `{"port":6432,"host":"db"}`},
		{"a comment takes no index", "app.yaml", "list.1.name", "second"},
		{"the largest integer", "app.json", "big", "9223372036854775807"},
		{"a CRLF inside a value stays", "app.json", "db.password", "p\r\nw"},
		{"an empty list", "app.json", "none", "[]"},
		{"dotenv has only text", "app.env", "AGENT", "007"},
		{"dotenv has only text", "app.env", "VERSION", "1.10"},
		{"only the first = divides", "app.env", "URL", "a=b#c"},
		{"SOPS reads \\n as a line break", "app.env", "LINES", "one\ntwo"},
		{"quotes stay, as in sops exec-env", "app.env", "QUOTED", `"x"`},
		{"Latin-1 stays", "app.env", "LATIN", "caf\xe9"},
		{"the last of a name wins", "app.env", "TWICE", "2"},
		{"the plain file's BOM and CRLF are not data", "windows.env", "FIRST", "one"},
		{"the MAC covers the CR of an unencrypted value", "windows.env", "NOTE_unencrypted", "two"},
		{"a repeated section is one", "app.ini", "db", `{"user":"007","port":"1"}`},
		{"a key before any section", "app.ini", "DEFAULT.top", "1.10"},
		{"a binary file whole", "blob.p12", "", "\x00\xff\xfe\r\n"},
		{"JSON in a binary file is as written", "account.enc", "id", "1.10"},
		{"no property gives the file in its format", "two.yaml", "", "a: 1\n---\nb: 2\n"},
	} {
		value, err := store.Get(t.Context(), providers.Ref{Key: test.file, Property: test.property})
		if assert.NoError(t, err, test.reason) {
			assert.Equal(t, test.want, string(value), test.reason)
		}
	}
}

func TestExtract(t *testing.T) {
	store := openStore(t, map[string]string{
		"app.yaml":    "user: admin\ndb: {port: 5432}\n",
		"app.ini":     "[db]\nuser = admin\n",
		"secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {raw: /wD+, both: b2xk, none: null}\nstringData: {both: new, pin: '007'}\n---\n",
		"config.json": `{"apiVersion": "v1", "kind": "ConfigMap", "data": {"text": "b2xk"}, "binaryData": {"raw": "/wD+"}}`,
		"other.yaml":  "apiVersion: example.com/v1\nkind: Secret\n",
	})
	store.files["flux.yaml"] = []byte(store.key.Encrypt(t, "flux.yaml",
		"apiVersion: v1\nkind: Secret\nstringData: {token: abc}\n", "--encrypted-regex", "^(data|stringData)$"))

	for _, test := range []struct {
		reason, file, property string
		want                   map[string]string
	}{
		{"top-level keys, without the metadata of SOPS", "app.yaml", "", map[string]string{"user": "admin", "db": `{"port":5432}`}},
		{"the keys under a property", "app.yaml", "db", map[string]string{"port": "5432"}},
		{"sections, without the empty one that SOPS adds", "app.ini", "", map[string]string{"db": `{"user":"admin"}`}},
		{"data is decoded and stringData wins", "secret.yaml", "", map[string]string{"raw": "\xff\x00\xfe", "both": "new", "none": "", "pin": "007"}},
		{"only binaryData is decoded", "config.json", "", map[string]string{"text": "b2xk", "raw": "\xff\x00\xfe"}},
		{"a manifest as Flux users encrypt it", "flux.yaml", "", map[string]string{"token": "abc"}},
		{"another group's Secret is a file like any other", "other.yaml", "", map[string]string{"apiVersion": "example.com/v1", "kind": "Secret"}},
	} {
		values, err := store.Extract(t.Context(), providers.Ref{Key: test.file, Property: test.property})
		if assert.NoError(t, err, test.reason) {
			assert.Equal(t, test.want, providertest.Strings(values), test.reason)
		}
	}
}

func TestFind(t *testing.T) {
	store := openStore(t, map[string]string{"db.env": "A=1\n", "db.pem": "key", "web.pem": "other"})
	store.files["README"] = []byte("Encrypt before you commit.")

	found, err := store.Find(t.Context(), providers.Query{Name: regexp.MustCompile(`\.pem$`)})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"db.pem": "key", "web.pem": "other"}, providertest.Strings(found))

	found, err = store.Find(t.Context(), providers.Query{Path: "db"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"db.env": "A=1\n", "db.pem": "key"}, providertest.Strings(found))

	_, err = store.Find(t.Context(), providers.Query{Path: "gone/"})
	require.ErrorIs(t, err, providers.ErrNotFound)

	found, err = store.Find(t.Context(), providers.Query{Name: regexp.MustCompile("absent")})
	require.NoError(t, err)
	assert.Empty(t, found)

	_, err = store.Find(t.Context(), providers.Query{Name: regexp.MustCompile(".*")})
	require.EqualError(t, err, `file "README" is not encrypted with SOPS`, "a partial result would remove keys from a target")

	_, err = store.Find(t.Context(), providers.Query{Tags: map[string]string{"a": "b"}})
	require.ErrorContains(t, err, "no tags")
}

func TestOnlyAMissingFileIsNotFound(t *testing.T) {
	const secret = "hunter2!"
	store := openStore(t, map[string]string{
		"app.yaml":    "password: " + secret + "\nnote_unencrypted: old\n",
		"two.yaml":    "a: 1\n---\nb: 2\n",
		"blob":        secret,
		"secret.yaml": "apiVersion: v1\nkind: Secret\ndata: {password: " + secret + "}\n",
	})
	stranger := sopstest.NewAgeKey(t)
	store.files["foreign.yaml"] = []byte(stranger.Encrypt(t, "foreign.yaml", "a: 1\n"))
	store.files["edited.yaml"] = []byte(strings.Replace(string(store.files["app.yaml"]), "unencrypted: old", "unencrypted: new", 1))
	store.files["plain.yaml"] = []byte("password: " + secret + "\n")
	store.files["empty.yaml"] = nil

	_, err := store.Get(t.Context(), providers.Ref{Key: "absent.yaml"})
	require.ErrorIs(t, err, providers.ErrNotFound)
	require.ErrorContains(t, err, `file "absent.yaml" of ConfigMap files`)

	for _, test := range []struct {
		ref  providers.Ref
		want string
	}{
		{providers.Ref{Key: "foreign.yaml"}, `file "foreign.yaml" cannot be decrypted: age recipient ` + stranger.Recipient + ": no key in the keys Secret fits"},
		{providers.Ref{Key: "edited.yaml"}, `file "edited.yaml" fails its MAC check`},
		{providers.Ref{Key: "plain.yaml"}, `file "plain.yaml" is not encrypted with SOPS`},
		{providers.Ref{Key: "empty.yaml"}, `file "empty.yaml" is not encrypted with SOPS`},
		{providers.Ref{Key: "app.yaml", Property: "absent"}, `file "app.yaml" has no property "absent"`},
		{providers.Ref{Key: "app.yaml", Property: "password"}, `file "app.yaml" has no map at property "password"`},
		{providers.Ref{Key: "two.yaml"}, `file "two.yaml" holds 2 YAML documents`},
		{providers.Ref{Key: "blob"}, `file "blob" is a binary file`},
		{providers.Ref{Key: "secret.yaml"}, `data["password"] is not base64`},
		{providers.Ref{Key: "secret.yaml", Property: "password"}, "the path starts with data or stringData"},
		{providers.Ref{Key: "app.yaml", Version: "2"}, "no versions"},
		{providers.Ref{Key: "app.yaml", Metadata: true}, "no metadata"},
		{providers.Ref{}, "key must name a file"},
	} {
		_, err := store.Extract(t.Context(), test.ref)
		require.ErrorContains(t, err, test.want)
		require.NotErrorIs(t, err, providers.ErrNotFound)
		assert.NotContains(t, err.Error(), secret)
		assert.NotContains(t, err.Error(), "\n")
	}
	assert.NoError(t, store.Check(t.Context()), "bad files leave the store ready for the good ones")
}
