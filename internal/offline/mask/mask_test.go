package mask_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/offline/mask"
)

func fields(t *testing.T, text string) (parsed map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

func TestOnlyTheTwinsTextIsShown(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("url=hush"))
	for _, test := range []struct{ reason, actual, twin, want string }{
		{"what is equal", `{a: [b, 1], c: {}}`, `{a: [b, 1], c: {}}`, `{a: [b, 1], c: {}}`},
		{"text around a secret", `{a: "x hush y"}`, `{a: "x PLACEHOLDER_pw y"}`, `{a: "x <masked> y"}`},
		{"text around a secret, in base64", `{a: ` + encoded + `}`, `{a: "url=PLACEHOLDER_pw"}`, `{a: "url=<masked>"}`},
		{"a scalar that needed quotes", `{a: 'k: "x hush #"'}`, `{a: "k: x PLACEHOLDER_pw"}`, `{a: "k: x <masked>"}`},
		{"a placeholder that the real object has too", `{a: "hush@PLACEHOLDER_host"}`, `{a: "PLACEHOLDER_pw@PLACEHOLDER_host"}`, `{a: "<masked>@PLACEHOLDER_host"}`},
		{"text that the real object lacks", `{a: "hus=hush"}`, `{a: "PLA=PLACEHOLDER_pw"}`, `{a: <masked>}`},
		{"a name's hash", `{a: app-bbbbbbbbbb}`, `{a: app-cccccccccc}`, `{a: app-<masked>}`},
		{"another type", `{a: 4711, b: [hush]}`, `{a: PLACEHOLDER_a, b: PLACEHOLDER_b}`, `{a: <masked>, b: <masked>}`},
		{"a longer list", `{a: [x, hush]}`, `{a: [x]}`, `{a: [x, <masked>]}`},
		{"a secret in a key", `{user.hush: x}`, `{user.PLACEHOLDER_name: x}`, `{user.<masked>: <masked>}`},
		{"a key that the twin lacks", `{a: b, hush: x}`, `{a: b}`, `{a: b, <masked>: <masked>}`},
		{"a key that only the twin has", `{a: b}`, `{a: b, c: d}`, `{a: b}`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			assert.Equal(t, fields(t, test.want), mask.Shown(fields(t, test.actual), fields(t, test.twin), nil))
		})
	}
}

func TestAChangedSecretIsSeenAndSearchedFor(t *testing.T) {
	for shape, twin := range map[string]string{"{a: {b: %s}}": "{a: {b: PLACEHOLDER_b}}", "{%s: b}": "{PLACEHOLDER_a: b}"} {
		with := func(secret string) map[string]any { return fields(t, fmt.Sprintf(shape, secret)) }
		hidden := func(secret string) map[string]any { return mask.Comparable(with(secret), fields(t, twin)) }
		before := hidden("hush-1")
		assert.Equal(t, before, hidden("hush-1"))
		assert.NotEqual(t, before, hidden("hush-2"))
		assert.Contains(t, fmt.Sprint(mask.Secrets(with("hush-1"), fields(t, twin))), "hush-1")
	}
}
