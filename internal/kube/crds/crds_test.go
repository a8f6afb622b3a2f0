package crds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/kube/crds"
)

func load(t *testing.T, group string) map[string]apiextensionsv1.CustomResourceDefinitionSpec {
	t.Helper()
	documents, err := crds.Manifests(group)
	require.NoError(t, err)
	require.NotEmpty(t, documents)
	specs := map[string]apiextensionsv1.CustomResourceDefinitionSpec{}
	for _, document := range documents {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.UnmarshalStrict(document, &crd))
		specs[crd.Spec.Names.Kind] = crd.Spec
	}
	return specs
}

func TestEveryFieldHasADescriptionAndNoDefault(t *testing.T) {
	var check func(path string, schema apiextensionsv1.JSONSchemaProps)
	check = func(path string, schema apiextensionsv1.JSONSchemaProps) {
		assert.Nil(t, schema.Default, path)
		for name, field := range schema.Properties {
			assert.NotEmpty(t, field.Description, "%s.%s", path, name)
			check(path+"."+name, field)
		}
		if schema.Items != nil {
			check(path+"[]", *schema.Items.Schema)
		}
	}
	for kind, spec := range load(t, "*") {
		root := *spec.Versions[0].Schema.OpenAPIV3Schema
		// The API server allows no description of an object's own metadata.
		delete(root.Properties, "metadata")
		check(kind, root)
	}
}

func TestBetaIsServedWithTheSameSchema(t *testing.T) {
	specs := load(t, "external-secrets.io")
	for kind, shortName := range map[string]string{"ExternalSecret": "es", "SecretStore": "ss", "ClusterSecretStore": "css", "ClusterExternalSecret": "ces"} {
		spec := specs[kind]
		assert.Equal(t, []string{shortName}, spec.Names.ShortNames)
		assert.Equal(t, []string{"external-secrets"}, spec.Names.Categories)
		require.Len(t, spec.Versions, 2)
		beta := spec.Versions[0]
		beta.Name, beta.Storage = "v1beta1", false
		assert.Equal(t, beta, spec.Versions[1])
	}

	var columns []string
	for _, column := range specs["ExternalSecret"].Versions[0].AdditionalPrinterColumns {
		columns = append(columns, column.Name)
	}
	assert.Equal(t, []string{"StoreType", "Store", "Refresh Interval", "Status", "Ready", "Last Sync"}, columns[:6], "External Secrets Operator's come first")
}
