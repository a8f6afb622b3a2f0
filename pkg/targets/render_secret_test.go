package targets

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

func TestRenderRefusesCredentialsOfTheCluster(t *testing.T) {
	const bootstrap = "a bootstrap token is a credential of the cluster and cannot be a target"
	values := map[string]string{"bootstrap": "bootstrap.kubernetes.io/token", "token": serviceAccountTokenType, "key": serviceAccountAnnotation}
	runRenderCases(t, map[string]renderCase{
		"a bootstrap token by template.type": {target: "template: {type: bootstrap.kubernetes.io/token}", err: "spec.target.template.type: " + bootstrap},
		"a bootstrap token by a value":       {values: values, target: literals("Manifest", "type: {{ .bootstrap }}"), err: firstLiteral + bootstrap},
		"a service-account token by values": {
			values: values, target: literals("Manifest", "type: {{ .token }}\nmetadata:\n  annotations:\n    {{ .key }}: admin"),
			err: firstLiteral + "a service-account-token Secret may not name a ServiceAccount",
		},
		"a Secret with no type may name an account": {
			values: values, target: literals("Annotations", "{{ .key }}: admin"), want: "{metadata: {annotations: {kubernetes.io/service-account.name: admin}}}",
		},
		"and an Opaque Secret may name one": {
			values: map[string]string{}, target: "template: {type: Opaque, metadata: {annotations: {kubernetes.io/service-account.name: admin}}}",
			want: "{type: Opaque, metadata: {annotations: {kubernetes.io/service-account.name: admin}}}",
		},
	})
}

func TestRenderLeavesATypesKeysToOthersUnderMerge(t *testing.T) {
	runRenderCases(t, map[string]renderCase{
		"Merge": {target: "{creationPolicy: Merge, template: {type: kubernetes.io/tls, data: {ca.crt: a}}}", want: "{type: kubernetes.io/tls, stringData: {ca.crt: a}}"},
		"Owner": {
			target: "template: {type: kubernetes.io/tls, data: {tls.crt: a}}",
			err:    "spec.target.template.type: a Secret of type kubernetes.io/tls needs the key tls.key",
		},
	})
}

func TestRenderRefusesTheSecretsThatTheAPIServerDoes(t *testing.T) {
	cluster, err := kubetest.Start()
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	namespace := cluster.Namespace(t)

	type texts = map[string]string
	long := func(length int) string { return strings.Repeat("x", length) }
	for reason, c := range map[string]struct {
		kind                      corev1.SecretType
		data, labels, annotations texts
		refused                   bool
	}{
		"TLS with empty values":       {kind: corev1.SecretTypeTLS, data: texts{"tls.crt": "", "tls.key": ""}},
		"TLS with no certificate":     {kind: corev1.SecretTypeTLS, data: texts{"tls.key": "a"}, refused: true},
		"basic auth with one key":     {kind: corev1.SecretTypeBasicAuth, data: texts{"password": ""}},
		"basic auth with neither":     {kind: corev1.SecretTypeBasicAuth, data: texts{"user": "a"}, refused: true},
		"SSH with a key":              {kind: corev1.SecretTypeSSHAuth, data: texts{"ssh-privatekey": "a"}},
		"SSH with an empty key":       {kind: corev1.SecretTypeSSHAuth, data: texts{"ssh-privatekey": ""}, refused: true},
		"Docker JSON":                 {kind: corev1.SecretTypeDockerConfigJson, data: texts{".dockerconfigjson": `{"auths": {}}`}},
		"broken Docker JSON":          {kind: corev1.SecretTypeDockerConfigJson, data: texts{".dockerconfigjson": `{"a": "b"c"}`}, refused: true},
		"Docker JSON under a bad key": {kind: corev1.SecretTypeDockercfg, data: texts{".dockerconfigjson": "{}"}, refused: true},
		"the longest key":             {data: texts{long(253): "a"}},
		"a key that is not ASCII":     {data: texts{"ü": "a"}, refused: true},
		"a key like a parent folder":  {data: texts{"..a": "a"}, refused: true},
		"1 MiB":                       {data: texts{"a": long(1<<20 - 1), "b": "x"}},
		"a byte more":                 {data: texts{"a": long(1 << 20), "b": "x"}, refused: true},
		"the longest label":           {labels: texts{"a.b/" + long(63): long(63), "empty": ""}},
		"a label with a space":        {labels: texts{"a": "b c"}, refused: true},
		"a label's capital prefix":    {labels: texts{"A.b/c": "d"}, refused: true},
		"an annotation's":             {annotations: texts{"A.b/c": "d e"}},
		"an annotation's bad key":     {annotations: texts{"a/b/c": "d"}, refused: true},
		"annotations past 256 KiB":    {annotations: texts{"a": long(256 << 10)}, refused: true},
	} {
		t.Run(reason, func(t *testing.T) {
			secret := &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app", Labels: c.labels, Annotations: c.annotations},
				Type:       c.kind, Data: bytesOf(c.data),
			}
			serverErr := cluster.Client.Create(t.Context(), secret, client.DryRunAll)
			require.Equal(t, c.refused, apierrors.IsInvalid(serverErr), "the API server said: %.200v", serverErr)

			es := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"}}
			es.Spec.Target.Template = &v1.Template{Type: string(c.kind), Metadata: v1.TemplateMetadata{Labels: c.labels, Annotations: c.annotations}}
			desired, err := Render(Input{ExternalSecret: es, Values: bytesOf(c.data)})
			if c.refused {
				require.ErrorContains(t, err, "spec.target")
				return
			}
			require.NoError(t, err)
			assert.NoError(t, cluster.Client.Create(t.Context(), desired.Object, client.DryRunAll))
		})
	}
}
