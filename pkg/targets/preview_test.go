package targets

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestPreviewOfAnApplyDropsOnlyOurFields(t *testing.T) {
	es, live := &v1.ExternalSecret{}, &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {name: app}, spec: {target: {manifest: {apiVersion: example.com/v1, kind: App}}}}`), es))
	require.NoError(t, yaml.Unmarshal([]byte(`
apiVersion: example.com/v1
kind: App
metadata:
  name: app
  managedFields:
    - manager: externalsecrets.external-secrets.io/app
      operation: Apply
      fieldsV1: {"f:spec": {"f:data": {"f:kept": {}, "f:dropped": {}}}}
spec: {data: {kept: old, dropped: old, foreign: old}}
`), live))
	desired, err := Render(Input{ExternalSecret: es, Values: map[string][]byte{"kept": []byte("new")}})
	require.NoError(t, err)
	change, err := Plan(PlanInput{ExternalSecret: es, Desired: desired, Live: live})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"data": map[string]any{"kept": "new", "foreign": "old"}}, change.Preview(live).Object["spec"])
}
