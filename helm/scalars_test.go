package helm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnquotedScalarsBecomeText(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "inlay:20261229", render(t, "{}", "--set=image.tag=20261229").pod(t).Spec.Containers[0].Image)
	all := render(t, `{image: {repository: "registry:5000/inlay", tag: 20261229}, podLabels: {a: true, b: false}, commonLabels: {c: 20261229},
		podAnnotations: {port: 8080}, nodeSelector: {spot: true}, serviceAccount: {annotations: {a: true}}, extraEnv: [{name: A, value: 0}]}`)
	pod := all.pod(t)
	assert.Equal(t, "registry:5000/inlay:20261229", pod.Spec.Containers[0].Image)
	assert.Subset(t, pod.Labels, map[string]string{"a": "true", "b": "false", "c": "20261229"})
	assert.Equal(t, map[string]string{"port": "8080"}, pod.Annotations)
	assert.Equal(t, map[string]string{"spot": "true"}, pod.Spec.NodeSelector)
	assert.Equal(t, "0", pod.Spec.Containers[0].Env[1].Value)
	assert.Equal(t, map[string]string{"a": "true"}, all.first(t, "ServiceAccount").GetAnnotations())
}

func TestMinAvailableTakesThePlaceOfMaxUnavailable(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]any{"0": int64(0), "50%": "50%"} {
		spec := render(t, "podDisruptionBudget: {enabled: true, minAvailable: "+text+"}").first(t, "PodDisruptionBudget").Object["spec"]
		assert.Subset(t, spec, map[string]any{"minAvailable": want})
		assert.NotContains(t, spec, "maxUnavailable")
	}
}

func TestAnImageThatWouldBeWrongIsRefused(t *testing.T) {
	t.Parallel()
	for values, message := range map[string]string{
		"image: {repository: 'registry:5000/inlay:1'}": "image.repository must have no tag",
		"image: {repository: 'inlay@sha256:00'}":       "image.repository must have no tag",
		"image: {tag: 2.0}":                            "image.tag must be quoted",
		"image: {tag: 123456789012345678}":             "may have lost digits",
	} {
		_, err := helmTemplate(t, values)
		require.ErrorContains(t, err, message, values)
	}
}
