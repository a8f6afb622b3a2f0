package template_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

const (
	secretStem = "qzjx"
	secret     = secretStem + "Hunter2"
)

func requireNoSecret(t *testing.T, err error) {
	t.Helper()
	var failure *template.Error
	require.ErrorAs(t, err, &failure)
	require.NotContains(t, strings.ToLower(err.Error()), secretStem)
	require.NotContains(t, err.Error(), base64.StdEncoding.EncodeToString([]byte(secret))[:6])
	require.NotContains(t, err.Error(), template.MarkerPrefix)
}

var failuresWithAValue = []string{
	`{{ fail .secret }}`,
	`{{ .secret | upper | fail }}`,
	`{{ fail (printf "bad: %s" (b64enc .secret)) }}`,
	`{{ fail (print ">: map has no entry for key " (quote .secret)) }}`,
	`{{ range print ">: map has no entry for key " (quote .secret) }}{{ end }}`,
	`{{ mustFromJson .secret }}`,
	`{{ mustRegexMatch (print .secret "(") "x" }}`,
	`{{ regexFind (print .secret "(") "x" }}`,
	`{{ mustToDate "2006" .secret }}`,
	`{{ urlParse (print "http://[" .secret) }}`,
	`{{ semverCompare .secret "1.0.0" }}`,
	`{{ (semver "1.0.0").SetPrerelease (print .secret "!") }}`,
	`{{ hexdec .secret }}`,
	`{{ index (list 1) .secret }}`,
	`{{ eq (list .secret) (list .secret) }}`,
	`{{ call .secret }}`,
	`{{ .secret | call }}`,
	`{{ range .secret }}{{ end }}`,
	`{{ repeat .secret "x" }}`,
	`{{ .secret.field }}`,
	`{{ (dict .secret 1).qzj }}`,
	`{{ genCAWithKey "x" 1 (print "-----BEGIN " .secret "-----\n-----END " .secret "-----\n") }}`,
	`{{ genSelfSignedCertWithKey "x" (list .secret) nil 1 (genPrivateKey "ecdsa") }}`,
	`{{ jwkPublicKeyPem (dict "kty" .secret | toJson) }}`,
	"{{ .secret }}: [.nan]",
	"x{{ .secret }}: {a: .nan}",
	"{{ $x := print .secret \": .nan\" }}{{ $x | indent 0 }}",
	"{{ $x := print \"*\" .secret | toJson | list | toYaml | printf \"a:\\n%s\" | fromYaml }}a:{{ first $x.a | fromJson | nindent 2 }}",
	"{{ $x := print \"!!int \" .secret }}a:{{ $x | nindent 2 }}",
	"a: !!int {{ .secret }}",
	"a: *{{ .secret }}",
	"{{ .secret }}: a: b",
}

func TestErrorsHoldNoValue(t *testing.T) {
	input := values{"secret": secret}
	for _, source := range failuresWithAValue {
		t.Run(source, func(t *testing.T) {
			for _, renderer := range []*template.Renderer{structured(input), pasted(input)} {
				_, err := renderer.YAML(source, nil)
				requireNoSecret(t, err)
			}
		})
	}
	_, err := structured(input).StringMap("{{ .secret }}: a\n{{ .secret }}: b")
	require.EqualError(t, err, "line 2, column 4: duplicate key (hidden)")

	_, err = structured(values{"n": "424242"}).Text("{{ range $a, $b := atoi .n }}{{ end }}")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "4242")
}

func TestNoFunctionQuotesItsArguments(t *testing.T) {
	failures := 0
	for _, name := range template.FunctionNames() {
		if name == "derivePassword" || name == "bcrypt" || name == "htpasswd" {
			// They are slow, and have a test of their own.
			continue
		}
		for count := 1; count <= 4; count++ {
			for _, argument := range []string{" .secret", " (list .secret)", " (dict .secret .secret)"} {
				if _, err := structured(values{"secret": secret}).Text("{{ " + name + strings.Repeat(argument, count) + " }}"); err != nil {
					requireNoSecret(t, err)
					failures++
				}
			}
		}
	}
	assert.Greater(t, failures, 1000)
}

func TestAnErrorsTextIsNoCredential(t *testing.T) {
	input := values{"secret": secret, "long": strings.Repeat("x", 73)}
	for source, want := range map[string]string{
		`{{ bcrypt .long }}`:                         "bcrypt: the password is longer than 72 bytes",
		`{{ htpasswd "app" .long }}`:                 "htpasswd: the password is longer than 72 bytes",
		`{{ htpasswd (print .secret ":") "app" }}`:   "htpasswd: the user name has a colon",
		`{{ derivePassword 1 .secret "a" "b" "c" }}`: "derivePassword: the type must be",
		`{{ genPrivateKey .secret }}`:                "genPrivateKey: the type must be",
	} {
		_, err := structured(input).Text(source)
		require.ErrorContains(t, err, want)
		requireNoSecret(t, err)
	}

	made, err := structured(input).Text(`{{ htpasswd "app" (trunc 72 .long) }} {{ derivePassword 1 "pin" "a" "b" "c" }} {{ genPrivateKey "ed25519" }}`)
	require.NoError(t, err)
	assert.Regexp(t, `^app:\$2a\$10\$\S{53} \d{4} -----BEGIN PRIVATE KEY`, made)
}

func TestErrorsGivePlaceAndCause(t *testing.T) {
	input := values{"password": "x", "db-user": "x", "json": `{"inner":1}`, "lines": "a\nb\nc"}
	for source, want := range map[string]string{
		"a: 1\né: {{ .pasword }}":                               `line 2, column 7: no key "pasword"; did you mean "password"?`,
		"{{ .DB_USER }}":                                        `line 1, column 4: no key "DB_USER"; did you mean "db-user"?`,
		"{{ .nothingAlike }}":                                   `line 1, column 4: no key "nothingAlike"`,
		"{{ with fromJson .json }}{{ .password }}{{ end }}":     `line 1, column 29: no key "password" here; the value of that name is $.password`,
		"{{ .json }} {{ .db-user }} {{ .json }}":                `line 1, column 13: bad character U+002D '-'; read a key that has a dash with index . "some-key"`,
		"\n{{ if .json }}":                                      "line 2, column 1: unexpected EOF",
		`{{ .json | env }}`:                                     `line 1, column 12: function "env" not defined`,
		`{{ _print 1 }}`:                                        `line 1, column 4: function "_print" not defined`,
		`{{ template "gone" }}`:                                 `line 1, column 13: template "gone" not defined`,
		`{{ fail "set the password" }}`:                         "line 1, column 4: fail: set the password",
		`{{ fail .json }}`:                                      "line 1, column 4: fail failed: its message is not shown, because it is not a constant",
		`{{ .password | mustFromJson }}`:                        "line 1, column 16: mustFromJson: the input is not valid JSON",
		`{{ div 1 0 }}`:                                         "line 1, column 4: div failed: division by zero",
		`{{ upper 1 2 }}`:                                       "line 1, column 4: wrong number of args for upper: want 1 got 2",
		`{{ repeat .json "x" }}`:                                "line 1, column 11: wrong type for value; expected int; got string",
		`{{ range upper .json }}{{ end }}`:                      "line 1, column 10: range cannot iterate over a string; read it with fromJson or splitList first",
		"{{/*\n\n*/}}a: {{ .lines }}\nb:\n  c: 1\n d: 2":        "line 6, column 2: invalid YAML: a key was expected; check the indentation and the quotes",
		"{{ range 3 }}\nk{{ . }}: 1\n{{ end }}\nb: 'open\nc: 1": "line 4, column 1: invalid YAML: a quote is not closed",
		"a: 1\nb: \x01":                                         "line 2, column 1: invalid YAML: the text holds a control character",
	} {
		_, err := structured(input).YAML(source, nil)
		assert.EqualError(t, err, want, source)
	}
}

func TestAPastedValueThatBreaksTheYAMLIsFound(t *testing.T) {
	_, err := pasted(values{"v": "x\n\n\n\tb: ["}).YAML("a: 1\nk: {{ .v }}\nz: 1", nil)
	require.ErrorContains(t, err, "line 2, column 1: invalid YAML")
}
