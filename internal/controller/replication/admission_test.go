package replication_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// admit puts a webhook on loopback before the writes of the world's kind in a namespace, until it is lifted or the test ends.
func (w *world) admit(namespace, resource string, judge func(object []byte) admissionv1.AdmissionResponse) (lift func()) {
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var review admissionv1.AdmissionReview
		if assert.NoError(w, json.NewDecoder(in.Body).Decode(&review)) {
			called.Store(true)
			review.Response = new(judge(review.Request.Object.Raw))
			review.Response.UID = review.Request.UID
			assert.NoError(w, json.NewEncoder(out).Encode(review))
		}
	}))
	configuration := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "judge.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}},
		}},
	}
	require.NoError(w, w.Client.Create(context.Background(), configuration))
	lift = func() {
		require.NoError(w, client.IgnoreNotFound(w.Client.Delete(context.Background(), configuration)))
	}
	w.Cleanup(server.Close)
	w.Cleanup(lift)
	w.Eventually(func(t *assert.CollectT) {
		require.NoError(t, w.Client.Create(context.Background(), w.Parse(w.in(namespace), w.data("1")), client.DryRunAll))
		assert.True(t, called.Load())
	})
	return lift
}

func (w *world) mutateSecretsIn(namespace, patch string) {
	w.admit(namespace, "secrets", func([]byte) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
	})
}

// refuseConfigMapsIn refuses, and quotes, a value that starts with "refused".
func (w *world) refuseConfigMapsIn(namespace string) (lift func()) {
	return w.admit(namespace, "configmaps", func(object []byte) admissionv1.AdmissionResponse {
		var configMap corev1.ConfigMap
		if err := json.Unmarshal(object, &configMap); err != nil {
			return admissionv1.AdmissionResponse{Result: &metav1.Status{Message: err.Error()}}
		}
		value := configMap.Data["key"]
		return admissionv1.AdmissionResponse{
			Allowed: !strings.HasPrefix(value, "refused"), Result: &metav1.Status{Code: http.StatusForbidden, Message: value + " is not allowed here"},
		}
	})
}
