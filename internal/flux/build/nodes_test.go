package build

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func TestAPlainValueIsWhatKustomizeWouldPrint(t *testing.T) {
	taken := 0
	for _, text := range []string{
		"x", "yes", "true", "True", `"true"`, "3", "-3", "+3", "0123", "0x1f", "1_000", "9223372036854775808", `"3"`, "!!str 3", `!!int "3"`, "1.10", "1e3", "", "~", `""`,
		"2026-01-02", "!!binary aGk=", "!own x", "=", "<<", `"\t\0"`, "é", "[]", "{}", "[a, {b: 1}]", "{b: }", "{1: a}", "{<<: {b: 1}}", "{b: 1, b: 2}",
		"|\n  a\n   b\n\n", "|+\n  a\n\n", "|2\n   a\n  b\n", ">\n  a\n    b\n  c\n", `"\na"`, `"a \nb"`, "a\n  b # c",
	} {
		node, err := yaml.Parse("key: " + text)
		require.NoError(t, err, text)
		got, plain := plainValue(node.YNode())
		if !plain {
			continue
		}
		taken++
		var want map[string]any
		printed, err := node.MarshalJSON()
		require.NoError(t, err, text)
		require.NoError(t, json.Unmarshal(printed, &want))
		assert.Equal(t, want, got, text)
	}
	assert.Greater(t, taken, 15)
}
