package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReference(t *testing.T) {
	paths, err := filepath.Glob("../../internal/kube/crds/manifests/*.yaml")
	require.NoError(t, err)
	text, err := reference(paths)
	require.NoError(t, err)

	assert.Contains(t, text, "| `updatePolicy` | `Replace`, `IfNotExists`, `Recreate` | ")
	assert.Contains(t, text, "| `windows` | list of [object](#externalsecretspecsyncwindowswindows), required | The windows. |")
	assert.Contains(t, text, "\n- either data or dataFrom must have an entry\n")
	assert.NotContains(t, text, "### ClusterSecretStore.spec", "a shape is described once")
	assert.Empty(t, regexp.MustCompile(`(?m)^.*\|  \|$`).FindAllString(text, -1), "every field has a description")

	var anchors []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, strings.ToLower(strings.ReplaceAll(heading[1], ".", "")))
	}
	for _, target := range regexp.MustCompile(`\]\(#(.*?)\)`).FindAllStringSubmatch(text, -1) {
		assert.Contains(t, anchors, target[1], "a link leads to a section")
	}
}
