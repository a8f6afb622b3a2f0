package redact_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

var cluster *kubetest.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = kubetest.Start("testdata"); err != nil {
		log.Fatal(err)
	}
	defer cluster.Stop()
	m.Run()
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), object))
	return object
}

func widget(t *testing.T, spec string) *unstructured.Unstructured {
	return parse(t, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: app, namespace: default}, spec: `+spec+`}`)
}

func create(object *unstructured.Unstructured) error {
	return cluster.Client.Create(context.Background(), object.DeepCopy(), client.DryRunAll, client.FieldValidation("Strict"))
}

func apply(object *unstructured.Unstructured) error {
	return cluster.Client.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.DryRunAll, client.FieldOwner("test"))
}

// redacted checks what must hold for every refusal, and gives the message.
func redacted(t *testing.T, raw error, value string, objects ...map[string]any) string {
	t.Helper()
	require.Error(t, raw)
	clean := redact.New(map[string][]byte{"key": []byte(value)}, objects...).Error(fmt.Errorf("writing the target: %w", raw))
	assert.Equal(t, apierrors.ReasonForError(raw), apierrors.ReasonForError(clean))
	status, found := errors.AsType[*apierrors.StatusError](clean)
	require.True(t, found)
	assert.NotContains(t, fmt.Sprintf("%+v %+v", status.ErrStatus, status.ErrStatus.Details), value)
	message, wrapped := strings.CutPrefix(clean.Error(), "writing the target: ")
	assert.True(t, wrapped, message)
	return message
}

func TestRefusals(t *testing.T) {
	const invalid = `Widget.example.com "app" is invalid: `
	const notApplied = `failed to create typed patch object (default/app; example.com/v1, Kind=Widget): `
	for _, test := range []struct {
		reason, value string
		object        *unstructured.Unstructured
		send          func(*unstructured.Unstructured) error
		want          string
	}{
		{"a pattern stays, and an escaped value goes", "Zq\"x\n7", widget(t, `{lower: "Zq\"x\n7"}`), create,
			invalid + `spec.lower: Invalid value: should match '^[a-z]+$'`},
		{"an enum lists its choices", "Qx", widget(t, `{size: Qx}`), create,
			invalid + `spec.size: Unsupported value: supported values: "small", "large"`},
		{"a number is a value too", "4711", widget(t, `{count: 4711}`), create,
			invalid + `spec.count: Invalid value: should be less than or equal to 10`},
		{"a duplicate is printed whole", "hunter2", widget(t, `{tags: [hunter2, hunter2]}`), create,
			invalid + `spec.tags[1]: Duplicate value`},
		{"a value may be a key", "hunter2", widget(t, `{limits: {hunter2: 99}}`), create,
			invalid + `spec.limits.<redacted>: Invalid value: should be less than or equal to 10`},
		{"a rule's own message may change and shorten the value", "hunter2-is-long", widget(t, `{ruled: hunter2-is-long}`), create,
			invalid + `spec.ruled: Invalid value: <redacted> and <redacted>... are too weak`},
		{"strict decoding names the field", "hunter2", widget(t, `{colour: red, hunter2: x}`), create,
			`Widget in version "v1" cannot be handled as a Widget: strict decoding error: unknown field "spec.colour", unknown field "spec.<redacted>"`},
		{"apply prints Go values over several lines", "yes\nsir", widget(t, `{enabled: "yes\nsir", lower: 4711}`), apply,
			notApplied + `.spec.enabled: expected boolean; .spec.lower: expected string`},
		{"apply names an unknown field", "hunter2", widget(t, `{colour: hunter2}`), apply,
			notApplied + `.spec.colour: field not declared in schema`},
		{"a label's rule stays", "hunter 2", parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: default, labels: {a: hunter 2}}}`), create,
			`ConfigMap "app" is invalid: metadata.labels: Invalid value: a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')`},
		{"a Secret's parser quotes a character", "Q{", parse(t, `{apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, metadata: {name: app, namespace: default}, data: {.dockerconfigjson: UXs=}}`), create,
			`Secret "app" is invalid: data[.dockerconfigjson]: Invalid value: invalid character '<redacted>' looking for beginning of value`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			assert.Equal(t, test.want, redacted(t, test.send(test.object), test.value, test.object.Object))
		})
	}
}

// deniedAtLast waits until the API server has loaded an admission rule.
func deniedAtLast(t *testing.T, object *unstructured.Unstructured) (err error) {
	require.Eventually(t, func() bool { err = create(object); return err != nil }, testenv.Patience, 20*time.Millisecond)
	return err
}

func TestAdmissionPolicy(t *testing.T) {
	require.NoError(t, cluster.Client.Create(t.Context(), parse(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: strong}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {check: policy}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
  validations: [{expression: "false", messageExpression: "'refusing ' + string(object.data.url) + ' as too weak'"}]`)))
	require.NoError(t, cluster.Client.Create(t.Context(), parse(t, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding,
  metadata: {name: everywhere}, spec: {policyName: strong, validationActions: [Deny]}}`)))
	secret := parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: app, namespace: default, labels: {check: policy}},
  data: {url: `+base64.StdEncoding.EncodeToString([]byte("db://u:hunter2@host"))+`}}`)

	assert.Equal(t, `secrets "app" is forbidden: ValidatingAdmissionPolicy 'strong' with binding 'everywhere' denied request: refusing <redacted> as too weak`,
		redacted(t, deniedAtLast(t, secret), "hunter2", secret.Object))
}

func TestWebhook(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&review))
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: `code=73 is weak, like "other words"`}}
		assert.NoError(t, json.NewEncoder(w).Encode(review))
	}))
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, cluster.Client.Create(t.Context(), parse(t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: codes}
webhooks:
- name: codes.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  objectSelector: {matchLabels: {check: webhook}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]`, server.URL, base64.StdEncoding.EncodeToString(authority)))))
	object := parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: default, labels: {check: webhook}}, data: {code: "73"}}`)

	assert.Equal(t, `admission webhook "codes.example.com" denied the request: code=<redacted> is weak, like <redacted>`,
		redacted(t, deniedAtLast(t, object), "73", object.Object))
}

func TestMessagesWithoutContentStayWhole(t *testing.T) {
	object := parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: stale, namespace: default}, data: {user: tenant, hint: try the latest version}}`)
	redactor := redact.New(map[string][]byte{"user": []byte("tenant")}, object.Object)

	user, err := cluster.Environment.AddUser(envtest.User{Name: "tenant"}, nil)
	require.NoError(t, err)
	tenant, err := client.New(user.Config(), client.Options{})
	require.NoError(t, err)
	forbidden := tenant.Create(t.Context(), object.DeepCopy())
	require.True(t, apierrors.IsForbidden(redactor.Error(forbidden)))
	assert.Equal(t, forbidden.Error(), redactor.Error(forbidden).Error())

	require.NoError(t, cluster.Client.Create(t.Context(), object))
	object.SetResourceVersion("1")
	conflict := cluster.Client.Update(t.Context(), object)
	require.True(t, apierrors.IsConflict(redactor.Error(conflict)))
	assert.Equal(t, conflict.Error(), redactor.Error(conflict).Error())
}
