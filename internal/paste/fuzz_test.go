package paste_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
)

// No template may crash Fill, and harmless values never change a byte.
func FuzzTemplates(f *testing.F) {
	for _, seed := range []string{"a: <0>\nb: [<1>, \"<0>\"]", "- &a !!str <0>\n- |+ # c\n  <1>\n\n", "? <0>\n: >2\n   <1>\n", `{"a": [<0>], "b.yaml": "c: <1>"}`, "a:\n<0>\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, template string) {
		template = slot.ReplaceAllString(template, "<0>")
		for _, format := range []paste.Format{paste.YAML, paste.JSON} {
			_, _ = paste.Document{Format: format}.Fill(parts(template, "a: \"b\n#"))
		}
		harmless := parts(template, "word")
		if result, err := (paste.Document{Format: paste.YAML, Inner: noDocuments}).Fill(harmless); err == nil && result.Text != paste.Plain(harmless) {
			var want, got any
			if yaml.Unmarshal([]byte(paste.Plain(harmless)), &want) == nil {
				require.NoError(t, yaml.Unmarshal([]byte(result.Text), &got), result.Text)
				require.Equal(t, want, got, result.Text)
			}
		}
	})
}

// No value changes anything outside its node.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"a", "a\nz: 2", "[a, {b: c}]", `"a" #`, "a], z] #", "&z 1", "a\n...\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) {
			return
		}
		for _, place := range []string{"<0>", `"<0>"`, "'<0>'", "[<0>]", "[a, <0>, b]", "{a: <0>}", "x<0> # <0>", "|\n    <0>", "\n  - <0>\n  - b"} {
			text := fill(t, paste.YAML, "a: &z 1\nm:\n  k: "+place+"\n  l: 1\nz: *z\n", value).Text
			var got map[string]any
			require.NoError(t, yaml.Unmarshal([]byte(text), &got), text)
			inner, _ := got["m"].(map[string]any)
			require.Contains(t, inner, "k", text)
			delete(inner, "k")
			require.Equal(t, map[string]any{"a": 1.0, "m": map[string]any{"l": 1.0}, "z": 1.0}, got, text)
		}
	})
}

func noDocuments(fieldpath.Path) paste.Format { return paste.Text }
