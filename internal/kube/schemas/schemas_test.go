package schemas

import (
	"context"
	"log"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
	"inlay.dev/inlay/pkg/template"
)

var (
	server     *kubetest.Cluster
	widgetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
)

func TestMain(m *testing.M) {
	var err error
	if server, err = kubetest.Start("testdata"); err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	m.Run()
}

// countingClient counts the reads of the index.
type countingClient struct {
	openapi.ClientWithContext
	reads atomic.Int32
}

func (c *countingClient) PathsWithContext(ctx context.Context) (map[string]openapi.GroupVersionWithContext, error) {
	c.reads.Add(1)
	return c.ClientWithContext.PathsWithContext(ctx)
}

func newClient(t *testing.T) *countingClient {
	return &countingClient{ClientWithContext: discovery.NewDiscoveryClientForConfigOrDie(server.Config).OpenAPIV3WithContext(t.Context())}
}

func published(t *testing.T, cluster *Cluster, kind schema.GroupVersionKind) (root template.Schema) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		root, err = cluster.Schema(t.Context(), kind)
		assert.NoError(c, err)
	}, testenv.Patience, 20*time.Millisecond)
	return root
}

func widgetFile(t *testing.T) *Custom {
	data, err := os.ReadFile("testdata/widgets.yaml")
	require.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(data, &crd))
	_, err = FromCRD(&crd, "v2")
	require.EqualError(t, err, `widgets.example.com is not served in version "v2", only in v1`)
	custom, err := FromCRD(&crd, "v1")
	require.NoError(t, err)
	return custom
}

func typeAt(t *testing.T, place template.Schema, text string) template.Type {
	path, err := fieldpath.Parse(text)
	require.NoError(t, err)
	for _, step := range path {
		if step.IsIndex {
			place = place.Item()
		} else {
			place = place.Field(step.Key)
		}
		if place == nil {
			return template.TypeUnknown
		}
	}
	return place.Type()
}

func TestFileAndClusterGiveTheSameTypes(t *testing.T) {
	fromFile, fromCluster := widgetFile(t).Schema(), published(t, NewCluster(newClient(t)), widgetKind)
	for path, want := range map[string]template.Type{
		"spec":                        template.TypeObject,
		"spec.name":                   template.TypeString,
		"spec.replicas":               template.TypeInteger,
		"spec.port":                   template.TypeIntOrString,
		"spec.tags[0]":                template.TypeString,
		"spec.weights.any":            template.TypeNumber,
		"spec.values":                 template.TypeObject,
		"spec.values.enabled":         template.TypeBoolean,
		"spec.values.other":           template.TypeUnknown,
		"spec.anything":               template.TypeUnknown,
		"spec.absent":                 template.TypeUnknown,
		"spec.inner.metadata.name":    template.TypeString,
		"metadata.annotations.answer": template.TypeString,
	} {
		assert.Equal(t, want, typeAt(t, fromFile, path), "in the file: %s", path)
		assert.Equal(t, want, typeAt(t, fromCluster, path), "in the cluster: %s", path)
	}
}

func TestBuiltInKindsFollowReferences(t *testing.T) {
	cluster := NewCluster(newClient(t))
	pod := published(t, cluster, schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	assert.Equal(t, template.TypeInteger, typeAt(t, pod, "spec.containers[0].ports[0].containerPort"))
	assert.Equal(t, template.TypeIntOrString, typeAt(t, pod, "spec.containers[0].livenessProbe.httpGet.port"))
	assert.Equal(t, template.TypeIntOrString, typeAt(t, pod, "spec.containers[0].resources.limits.cpu"))

	recursive := published(t, cluster, apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	assert.Equal(t, template.TypeInteger, typeAt(t, recursive, "spec.versions[0].schema.openAPIV3Schema.not.not.maxLength"))
}

func TestSchemaFollowsItsCRD(t *testing.T) {
	counter := newClient(t)
	cluster, now := NewCluster(counter), time.Now()
	cluster.now = func() time.Time { return now }
	kind := schema.GroupVersionKind{Group: "late.example.com", Version: "v1", Kind: "Gadget"}
	for _, absent := range []schema.GroupVersionKind{kind, {Version: "v1", Kind: "Gadget"}} {
		_, err := cluster.Schema(t.Context(), absent)
		require.ErrorIs(t, err, ErrNotPublished)
	}

	crd := parse(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.late.example.com},
  spec: {group: late.example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {pin: {type: integer}}}}}]}}`)
	require.NoError(t, server.Client.Create(t.Context(), crd))
	require.Equal(t, template.TypeInteger, typeAt(t, published(t, cluster, kind), "pin"))
	reads := counter.reads.Load()
	published(t, cluster, kind)
	require.Equal(t, reads, counter.reads.Load(), "a known schema costs no request")

	// The old document is read after Forget, as when the API server is slow to publish.
	cluster.Forget(kind.Group)
	require.Equal(t, template.TypeInteger, typeAt(t, published(t, cluster, kind), "pin"))
	require.NoError(t, server.Client.Patch(t.Context(), crd, client.RawPatch(types.JSONPatchType,
		[]byte(`[{"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/pin/type", "value": "string"}]`))))
	require.Eventually(t, func() bool {
		root, err := cluster.Schema(t.Context(), kind)
		return err == nil && typeAt(t, root, "pin") == template.TypeString
	}, testenv.Patience, 20*time.Millisecond)

	now = now.Add(2 * settleTime)
	reads = counter.reads.Load()
	published(t, cluster, kind)
	published(t, cluster, kind)
	assert.Equal(t, reads+1, counter.reads.Load(), "a settled schema is checked once more")
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), object))
	return object
}

func TestValidationAgreesWithTheServer(t *testing.T) {
	const named = "metadata: {name: a, namespace: default}, "
	const widget = "apiVersion: example.com/v1, kind: Widget, "
	custom := widgetFile(t)
	for _, test := range []struct{ reason, object, field string }{
		{"a default fills a required field, and null is absence", widget + named + "spec: {name: a, port: null}", ""},
		{"preserved fields and the status are free", widget + named + "spec: {name: a, values: {x: 1}}, status: {x: 1}", ""},
		{"an unknown field", widget + named + "spec: {name: a, nmae: b}", "spec.nmae"},
		{"an unknown field of the metadata", widget + "metadata: {name: a, namespace: default, lables: {}}, spec: {name: a}", "metadata.lables"},
		{"a wrong type", widget + named + "spec: {name: 1}", "spec.name"},
		{"a missing field", widget + named + "spec: {}", "spec.name"},
		{"a duplicate in a set", widget + named + "spec: {name: a, tags: [x, x]}", "spec.tags[1]"},
		{"a CEL rule", widget + named + "spec: {name: a, replicas: 11}", "spec"},
		{"a bad label", widget + "metadata: {name: a, namespace: default, labels: {a: b c}}, spec: {name: a}", "metadata.labels"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			object := parse(t, "{"+test.object+"}")
			faults := custom.Validate(t.Context(), object.Object)
			refusal := server.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
			if test.field == "" {
				require.NoError(t, refusal)
				require.Empty(t, faults)
				return
			}
			require.ErrorContains(t, refusal, test.field)
			require.Len(t, faults, 1)
			assert.Equal(t, test.field, faults[0].Field)
		})
	}
}
