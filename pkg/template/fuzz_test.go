package template_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"

	"inlay.dev/inlay/pkg/template"
)

var constantDocuments = []string{
	"a: [y, N, on, Off, yes, ~, null, '', 010, 0o10, 0x1F, 0b11, 1_000, +1, -0, 1.10, 1e3, .5, 1., 1:30, 2001-01-01, 2001-01-01T00:00:00Z]",
	"a: 9223372036854775807\nb: 18446744073709551615\nc: 1e21\nd: 123456789.125",
	"y: 1\n010: 2\n1.10: 3\n.inf: 4\n'n': 5",
	"a: !!str 1\nb: !!int '2'\nc: !!float 3\nd: !!bool 'yes'\ne: !!binary aGk=\nf: !custom 4\ng: !!null ''",
	"base: &b {a: 1, c: 1}\nm:\n  a: 0\n  <<: [*b, {a: 2, d: 2}]\n  c: 3\n'<<': x",
	"a: |\n  x\n\nb: >+\n  x\n  y\n\nc: \"\\x41\\u00e9\"\nd: 'x\n\n  y'",
	"\uFEFF---\r\na: 1\r\n...\r\n", "", "# only a comment", "plain", "- - a\n- ? b\n  : c", "a: .nan", "~: a", "? [a]\n: b", "a: *b", "a: b: c",
}

// checkReadsAsKubernetes compares a document without actions with the library that kubectl uses.
func checkReadsAsKubernetes(t *testing.T, renderer func(values) *template.Renderer, document string) {
	t.Helper()
	var want any
	wantErr := k8syaml.Unmarshal([]byte(document), &want)
	got, err := renderer(nil).YAML(document, nil)
	require.Equal(t, wantErr == nil, err == nil, "%q: %v, %v", document, wantErr, err)
	require.Equal(t, want, got, "%q", document)

	wantStrings := values{}
	wantErr = k8syaml.Unmarshal([]byte(document), &wantStrings)
	gotStrings, err := renderer(nil).StringMap(document)
	require.Equal(t, wantErr == nil, err == nil, "%q: %v, %v", document, wantErr, err)
	if err == nil && len(wantStrings)+len(gotStrings) > 0 {
		require.Equal(t, wantStrings, gotStrings, "%q", document)
	}
}

func TestConstantsReadAsInKubernetes(t *testing.T) {
	for _, document := range constantDocuments {
		checkReadsAsKubernetes(t, structured, document)
		checkReadsAsKubernetes(t, pasted, document)
	}
}

// FuzzRender takes any template and any value. Nothing may panic, no marker may
// come out, no error may hold the value, and the value must survive in a known place.
func FuzzRender(f *testing.F) {
	for i, p := range positions {
		f.Add(p.source, significant[i], uint8(i))
	}
	for _, document := range constantDocuments {
		f.Add(document, document, uint8(0))
	}
	for _, source := range failuresWithAValue {
		f.Add(source, "", uint8(0))
	}
	f.Fuzz(func(t *testing.T, source, v string, place uint8) {
		checkPosition(t, positions[int(place)%len(positions)], v)
		// One RSA or DSA key can take so long that the fuzzer sees a hang.
		if strings.Contains(strings.ToLower(source+v), secretStem) || strings.Contains(source, "genPrivateKey") {
			return
		}
		input := values{"v": v, "secret": secret + v}
		for _, renderer := range []*template.Renderer{structured(input), pasted(input)} {
			document, err := renderer.YAML(source, nil)
			if err != nil {
				requireNoSecret(t, err)
				continue
			}
			text, err := json.Marshal(document)
			require.NoError(t, err)
			require.NotContains(t, string(text), template.MarkerPrefix)
			if _, err := renderer.StringMap(source); err != nil {
				requireNoSecret(t, err)
			}
		}
	})
}
