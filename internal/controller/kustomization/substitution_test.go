package kustomization_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

func (w *world) secretKey(name, key string) string {
	w.Helper()
	value, err := base64.StdEncoding.DecodeString(w.field("Secret", name, "data", key))
	require.NoError(w, err)
	return string(value)
}

func TestAVariableThatGoesMissingChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.secret("vars", files{"env": "prod", "pw": "hunter2", "other": "one"})
	applied := w.deploy(fromSecret,
		configMap("a", "${other}"),
		manifest("PersistentVolumeClaim", `"${env}data"`, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		manifest("Secret", "login", `stringData: {password: "${pw}"}`))
	writes := w.writes()

	w.secret("vars", files{"other": "two"})
	failed := w.await("app", "BuildFailed", "variable not set (strict mode): env")
	assert.Equal(t, writes, w.writes())
	assert.Equal(t, inventoryOf(applied), inventoryOf(failed))
	assert.Nil(t, w.get("PersistentVolumeClaim", "proddata").GetDeletionTimestamp())
	assert.Equal(t, "hunter2", w.secretKey("login", "password"))

	w.secret("vars", files{"env": "prod", "pw": "hunter2", "other": "two"})
	w.awaitValue("a", "two")
}

func TestAwkwardValuesArriveExactly(t *testing.T) {
	w := newWorld(t)
	values := []string{
		"pass #word", "#pw", "!pw", "&pw", "*a: b", "a: b", "007", "1.10", "1e3", "12345", "true", "no", "null", " pw ", `{"a": 1}`, "[a, b]", `p"w\n`, "it's", "@pw",
		"-----BEGIN KEY-----\nabc\n-----END KEY-----\n", "pw\nadmin: true",
	}
	variables, manifests := files{"quote": `"`}, []string{}
	for i, value := range values {
		name := fmt.Sprint("v", i)
		variables[name] = value
		manifests = append(manifests, manifest("Secret", name, strings.ReplaceAll(`stringData:
  alone: "${v}"
  quoted: ${quote}${v}${quote}
  inside: user=${v};
  config.json: '{"password": "${v}"}'
  values.yaml: |
    password: "${v}" # kept
    admin: false`, "${v}", "${"+name+"}")))
	}
	w.secret("vars", variables)
	w.deploy(fromSecret, manifests...)

	for i, value := range values {
		name := fmt.Sprint("v", i)
		assert.Equal(t, value, w.secretKey(name, "alone"))
		assert.Equal(t, value, w.secretKey(name, "quoted"))
		assert.Equal(t, "user="+value+";", w.secretKey(name, "inside"))
		assert.Contains(t, w.secretKey(name, "values.yaml"), "# kept\n")
		for key, want := range map[string]map[string]any{"config.json": {"password": value}, "values.yaml": {"password": value, "admin": false}} {
			var got map[string]any
			require.NoError(t, yaml.Unmarshal([]byte(w.secretKey(name, key)), &got))
			assert.Equal(t, want, got, key)
		}
	}
}

// bucket has a string and a boolean that only the cluster's schema tells apart.
const bucket = "---\n" + `{apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, metadata: {name: b}, spec: {interval: 1h, endpoint: e, bucketName: "${name}", insecure: "${flag}"}}` + "\n"

func TestACustomResourceTakesTheTypesOfTheCluster(t *testing.T) {
	w := newWorld(t)
	w.secret("vars", files{"name": "word", "flag": "true"})
	w.deploy(fromSecret, bucket)
	w.secret("vars", files{"name": "2024", "flag": "true"})
	w.eventually(func(c *assert.CollectT) { assert.Equal(c, "2024", w.field("Bucket", "b", "spec", "bucketName")) })
	assert.Equal(t, "true", w.field("Bucket", "b", "spec", "insecure"))

	w.onRequest(func(request *http.Request) error {
		if strings.HasPrefix(request.URL.Path, "/openapi/") {
			return errors.New("no answer")
		}
		return nil
	})
	w.secret("vars", files{"name": "2025", "flag": "true"})
	w.await("app", "BuildFailed", "reading the schema of source.toolkit.fluxcd.io/v1 Bucket")
}

func TestAClusterThatServesNoSchemaStillGetsItsObjects(t *testing.T) {
	w := newWorld(t, func(w *world) {
		w.config = rest.CopyConfig(w.config)
		w.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return withoutOpenAPI{next} })
	})
	w.secret("vars", files{"name": "007", "flag": "true"})
	w.deploy(fromSecret, bucket)
	assert.Equal(t, "007", w.field("Bucket", "b", "spec", "bucketName"))
	assert.Positive(t, w.count("/openapi/"))
}

// withoutOpenAPI is a proxy that passes only resources on.
type withoutOpenAPI struct{ next http.RoundTripper }

func (p withoutOpenAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Path, "/openapi/") {
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: request}, nil
	}
	return p.next.RoundTrip(request)
}

func TestAKustomizationMakesItsOwnVariables(t *testing.T) {
	w := newWorld(t)
	const fromItself = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	variables := configMap(annotated("vars", "substitute", "disabled"), "one")
	w.deploy(fromItself, variables)
	w.update(variables, configMap("a", "${key}"))
	assert.Equal(t, "one", w.value("a"))
}
