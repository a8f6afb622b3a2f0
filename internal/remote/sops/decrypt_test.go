package sops

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/getsops/sops/v3/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

const (
	password  = "hunter2-plaintext"
	plainYAML = "password: " + password + "\n"
)

// entries is the data of a keys Secret.
type entries map[string]string

func (e entries) keyring(options Options) (*Keyring, error) {
	var secret map[string][]byte
	if e != nil {
		secret = map[string][]byte{}
	}
	for name, text := range e {
		secret[name] = []byte(text)
	}
	return NewKeyring(secret, options)
}

func (e entries) decrypt(t *testing.T, options Options, file string, format Format) (string, error) {
	t.Helper()
	keyring, err := e.keyring(options)
	require.NoError(t, err)
	defer keyring.Close()
	document, err := keyring.Decrypt(t.Context(), []byte(file), format)
	if err != nil {
		assert.NotContains(t, err.Error(), password)
		assert.NotContains(t, err.Error(), "\n")
		return "", err
	}
	text, err := document.Bytes(format)
	return string(text), err
}

// opens requires that an encrypted plainYAML is decrypted.
func (e entries) opens(t *testing.T, options Options, file string, reason ...any) {
	t.Helper()
	text, err := e.decrypt(t, options, file, YAML)
	require.NoError(t, err, reason...)
	assert.Equal(t, plainYAML, text, reason...) //nolint:testifylint // the bytes count, not their meaning as YAML
}

// refuses requires that a YAML file is not decrypted, and gives the message.
func (e entries) refuses(t *testing.T, options Options, file, want string) string {
	t.Helper()
	_, err := e.decrypt(t, options, file, YAML)
	require.ErrorContains(t, err, want)
	return err.Error()
}

// savedForms gives a text as editors, shells and Git leave it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	return map[string]string{
		"clean": text, "CRLF": crlf, "BOM": "\uFEFF" + text, "PowerShell's UTF-16": utf16,
		"no final newline": strings.TrimRight(text, "\n"), "blank lines": "\n" + text + "\n \n",
	}
}

func TestEveryFormatAsSavedMatchesTheSOPSProgram(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	for name, plaintext := range map[string]string{
		"a.yaml": "# comment\ntext: |\n  one\n  two\nlist: [1, 2.5, true]\n---\nnext: '007'\n",
		"a.yml":  plainYAML,
		"a.json": `{"a": {"b": [1, "x"]}, "n_unencrypted": 1}`,
		"a.env":  "A=1\n# comment\nEMPTY=\nB_unencrypted=2\n",
		"a.ini":  "; comment\n[db]\nuser = 007\n",
		"a.key":  "\x00\xff\r\n",
	} {
		file := key.Encrypt(t, name, plaintext)
		want := sopstest.Run(t, []string{"SOPS_AGE_KEY=" + key.File}, "sops", "decrypt", sopstest.WriteFile(t, name, file))
		forms := savedForms(t, file)
		forms["spaces after the metadata"] = regexp.MustCompile(`(?m)^sops_.*$`).ReplaceAllString(file, "$0 ")
		for form, saved := range forms {
			got, err := entries{"a.agekey": key.File}.decrypt(t, Options{}, saved, FormatOf(name))
			require.NoError(t, err, "%s, %s", name, form)
			assert.Equal(t, want, got, "%s, %s", name, form)
		}
	}
}

func TestOutputInAnotherFormat(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	keyring, err := entries{"a.agekey": key.File}.keyring(Options{})
	require.NoError(t, err)
	document, err := keyring.Decrypt(t.Context(), []byte(key.Encrypt(t, "a.json", `{"db": {"user": "a"}}`)), JSON)
	require.NoError(t, err)

	text, err := document.Bytes(YAML)
	require.NoError(t, err)
	assert.Equal(t, "db:\n    user: a\n", string(text))
	_, err = document.Bytes(Dotenv)
	require.EqualError(t, err, "cannot be written in the dotenv format")
}

func TestMAC(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	keys := entries{"a.agekey": key.File}
	file := key.Encrypt(t, "a.yaml", "name: old\n"+plainYAML, "--encrypted-regex", "password")

	for reason, edited := range map[string]string{
		"a value is removed": strings.Replace(file, "name: old\n", "", 1),
		"so is the MAC":      regexp.MustCompile(`(?m)^(name| +mac): .*\n`).ReplaceAllString(file, ""),
	} {
		keys.refuses(t, Options{}, edited, "fails its MAC check")
		keys.opens(t, Options{SkipMAC: true}, edited, reason)
	}
}

func TestBadFiles(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	file := key.Encrypt(t, "a.yaml", plainYAML)
	var wide strings.Builder
	for i := range maxKeys {
		fmt.Fprintf(&wide, "k%d: ''\n", i)
	}

	for _, test := range []struct {
		reason     string
		format     Format
		file, want string
	}{
		{"plain YAML", YAML, plainYAML + "tool: sops\n", "is not encrypted with SOPS"},
		{"plain JSON", JSON, `{"tool": "sops"}`, "is not encrypted with SOPS"},
		{"plain dotenv", Dotenv, "TOOL=sops\n", "is not encrypted with SOPS"},
		{"plain INI", INI, "tool = sops\n", "is not encrypted with SOPS"},
		{"YAML under a name with no extension", Binary, file, "unless its name ends in lower-case .yaml"},
		{"a cut binary file must not pass for a plain one", Binary, `{"data": "", "sops": {`, "is not valid JSON"},
		{"JSON under a name with no extension", Binary, key.Encrypt(t, "a.json", `{"data": "a", "more": "b"}`), "its name must end in .json"},
		{"a value added in an editor", YAML, "added: " + password + "\n" + file, `has a value at "added" that cannot be decrypted`},
		{"a number added in an editor", YAML, "added: 1\n" + file, "has a value that cannot be decrypted"},
		{"a key renamed in an editor", YAML, strings.Replace(file, "password:", "pass:", 1), `has a value at "pass"`},
		{"a merge kept both sides", YAML, plainYAML + file, "repeats the key of line 1 at line 2"},
		{"the YAML parser would quote the value", YAML, "a: *" + password + "\n" + file, "is not valid YAML"},
		{"broken YAML", YAML, "a: 1\n b: 2\n" + file, "is not valid YAML at line 2"},
		{"broken JSON", JSON, "{\"sops\":\n" + password, "is not valid JSON at line 2"},
		{"the dotenv parser would quote the line", Dotenv, "sops_a=1\n" + password, "line 2 has no ="},
		{"the INI parser would quote the line", INI, "[sops]\n" + password, "is not a SOPS file in the ini format"},
		{"cut off in the metadata", YAML, file[:strings.Index(file, "lastmodified")], "lastmodified or a created_at is missing"},
		{"a damaged data key", YAML, strings.Replace(file, "YWdl", "AAAA", 1), "encrypted data key is damaged"},
		{"SOPS panics on this type", YAML, strings.Replace(file, "type:str", "type:bytes", 1), "is damaged"},
		{"a circular alias, where SOPS does not look for one", YAML, file + "---\na: &a [*a]\n", "has a YAML alias"},
		{"nesting that would exhaust the stack", JSON, `{"sops":` + strings.Repeat("[", 4<<20), "is not valid JSON"},
		{"too many keys", YAML, wide.String() + file, "limit of 10000 keys"},
		{"too many lines", Dotenv, strings.Repeat("sops_a=1\n", maxKeys+1), "limit of 10000 lines"},
		{"too large", YAML, file + strings.Repeat("#", maxFileSize), "limit of 5 MiB"},
		{"too many recipients", YAML, strings.Replace(file, "    age:\n", "    age:\n"+strings.Repeat("        - recipient: a\n", maxMasterKeys), 1), "limit of 256 keys"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			_, err := entries{"a.agekey": key.File}.decrypt(t, Options{}, test.file, test.format)
			require.ErrorContains(t, err, test.want)
		})
	}
}

func TestAnUnencryptedCommentIsNotLogged(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	keys := entries{"a.agekey": key.File}
	var log bytes.Buffer
	logging.Loggers["SOPS"].SetOutput(&log)

	text, err := keys.decrypt(t, Options{}, "# was: old\n"+key.Encrypt(t, "a.yaml", plainYAML), YAML)
	require.NoError(t, err)
	assert.Equal(t, "# was: old\n"+plainYAML, text)
	assert.Empty(t, log.String())
}

func TestKeyGroups(t *testing.T) {
	first, second, third := sopstest.NewAgeKey(t), sopstest.NewAgeKey(t), sopstest.NewAgeKey(t)
	config := sopstest.WriteFile(t, "sops.yaml", fmt.Sprintf(
		"creation_rules: [{shamir_threshold: 2, key_groups: [{age: [%s]}, {age: [%s]}, {age: [%s]}]}]", first.Recipient, second.Recipient, third.Recipient))
	file := sopstest.Encrypt(t, []string{"SOPS_CONFIG=" + config}, "a.yaml", plainYAML)

	entries{"a.agekey": first.File, "b.agekey": third.File}.opens(t, Options{}, file)
	message := entries{"a.agekey": second.File}.refuses(t, Options{}, file, "it needs 2 of its 3 key groups, and 1 opened")
	assert.Contains(t, message, first.Recipient)
	assert.NotContains(t, message, second.Recipient, "a group that opened is no cause")
	entries{"a.agekey": second.File}.refuses(t, Options{}, strings.Replace(file, "shamir_threshold: 2", "shamir_threshold: 1", 1), "damaged data key")
}
