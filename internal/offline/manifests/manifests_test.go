package manifests_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"inlay.dev/inlay/internal/offline/manifests"
)

func secret(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n"
}

func secretJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "` + name + `"}}`
}

func places(objects []manifests.Object) string {
	var found []string
	for _, object := range objects {
		found = append(found, fmt.Sprintf("%s %s@%d", object.GetKind(), object.GetName(), object.Position.Line))
	}
	return strings.Join(found, ", ")
}

func TestParse(t *testing.T) {
	two := secret("a") + "---\n" + secret("b")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	require.NoError(t, err)
	for _, test := range []struct{ reason, text, want, fault string }{
		{"several documents", two, "Secret a@1, Secret b@5", ""},
		{"Windows", "\uFEFF" + strings.ReplaceAll(two, "\n", "\r\n"), "Secret a@1, Secret b@5", ""},
		{"PowerShell", utf16, "Secret a@1, Secret b@5", ""},
		{"joined files keep their marks", secret("a") + "\uFEFF---\n" + secret("b"), "Secret a@1, Secret b@5", ""},
		{"empty documents and markers", "%YAML 1.1\n---\n---\t\n# note\n--- # one\n\n" + secret("a") + "...\n---\n", "Secret a@7", ""},
		{"a marker inside a block is text", secret("a") + "x: |\n  ---\n  y\n", "Secret a@1", ""},
		{"a List", "apiVersion: v1\nkind: List\nitems:\n- " + secretJSON("a") + "\n- " + secretJSON("b"), "Secret a@4, Secret b@5", ""},
		{"a list of one kind", "apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: a}", "Secret a@4", ""},
		{"a kind that only ends in List", "apiVersion: a/v1\nkind: AllowList\nmetadata: {name: a}", "AllowList a@1", ""},
		{"JSON as jq prints it, with an escape that YAML lacks", secretJSON(`\ud83d\ude00`) + "\n[\n\t" + secretJSON("b") + "]", "Secret 😀@1, Secret b@3", ""},
		{"Helm values are no object", "replicas: 1\n---\napiVersion: v2\nname: chart\n---\n- 1\n", "", ""},
		{"a broken document hides no other", secret("a") + "---\na: 1\nb: c: hunter2\n---\n" + secret("b"), "Secret a@1, Secret b@8", "f:6: invalid YAML: mapping values are not allowed in this context"},
		{"a forgotten separator", secret("a") + secret("b"), "", "f:4: repeats the key of line 1"},
		{"a tab", "a:\n\tb: 1", "", "f:2: invalid YAML: found character that cannot start any token (indent with spaces, not tabs)"},
		{"text from a web page", "a:\u00A01\nb: 2", "", "f:2: invalid YAML: mapping values are not allowed in this context (replace the no-break spaces)"},
		{"a password that looks like an alias", "a: *hunter2", "", "f:1: invalid YAML: an alias has no anchor or contains itself; quote a value that starts with *"},
		{"an unquoted template", "a: 1\nb: {{ .b }}", "", "f:2: a key must be text; quote a value that starts with {{"},
		{"half a type", "kind: Secret\nmetadata: {name: a}", "", "f:1: an object needs both apiVersion and kind"},
		{"Latin-1", "a: 1\nb: caf\xe9", "", "f:2: is not UTF-8 text; save the file as UTF-8"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			objects, faults := manifests.Parse("f", []byte(test.text))
			assert.Equal(t, test.want, places(objects))
			if test.fault == "" {
				assert.Empty(t, faults)
			} else {
				assert.EqualError(t, errors.Join(faults...), test.fault)
			}
		})
	}
}

func TestAliasBombIsRefused(t *testing.T) {
	text := "a0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	_, faults := manifests.Parse("f", []byte(text))
	require.ErrorContains(t, errors.Join(faults...), "excessive aliasing")
	_, err := manifests.ReadValues(manifests.Stdin, strings.NewReader(text))
	require.ErrorContains(t, err, "excessive aliasing")
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestRead(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{"a.yaml": secret("a"), "deep/b.YML": secret("b"), "c.json": secretJSON("c"), "README.md": "a: b: c", ".git/d.yaml": secret("d")} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	objects, faults := manifests.Read([]string{"absent.yaml", folder, filepath.Join(folder, "a.yaml"), "-"}, strings.NewReader(secret("e")))
	assert.Equal(t, "Secret a@1, Secret c@1, Secret b@1, Secret e@1", places(objects))
	require.EqualError(t, errors.Join(faults...), "absent.yaml: no such file or directory")

	_, faults = manifests.Read([]string{"-"}, io.Reader(endless{}))
	require.EqualError(t, errors.Join(faults...), "<stdin>: is larger than the limit of 64 MiB")
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	want := map[string][]byte{"pin": []byte("0123"), "version": []byte("1.10"), "on": []byte("yes"), "empty": {}, "db": []byte(`{"port":5432,"url":"a&b"}`)}
	for _, text := range []string{
		"pin: 0123\nversion: 1.10\non: yes\nempty:\ndb: {url: a&b, port: 5432}\n",
		`{"pin": "0123", "version": 1.10, "on": "yes", "empty": "", "db": {"url": "a&b", "port": 5432}}`,
	} {
		values, err := manifests.ReadValues(manifests.Stdin, strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, want, values)
	}
	_, err := manifests.ReadValues(manifests.Stdin, strings.NewReader("PASSWORD=hunter2\n"))
	require.EqualError(t, err, `<stdin>:1: expected a YAML or JSON map, with lines such as "key: value"`)
	_, err = manifests.ReadValues(manifests.Stdin, strings.NewReader(""))
	require.EqualError(t, err, "<stdin>: is empty")
}
