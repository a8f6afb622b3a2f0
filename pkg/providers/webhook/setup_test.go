package webhook

import (
	"io"
	"net/http"
	"testing"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const token = "token-" + providertest.Planted

type texts = map[string]string

var onLoopback = New([]string{"127.0.0.1"})

// storeConfig is that of a SecretStore whose templates see .auth.token, and the further values under .auth.
func storeConfig(settings v1.WebhookProvider, further texts) providers.Config {
	secret := providertest.Secret("auth", further)
	secret.Data["token"] = []byte(token + "\n")
	secret.Labels = texts{"external-secrets.io/type": "webhook"}
	settings.Secrets = append(settings.Secrets, v1.WebhookSecret{Name: "auth", SecretRef: v1.SecretKeySelector{Name: "auth"}})
	credentials := providertest.Credentials{Objects: []providers.Object{secret, providertest.Secret("unlabelled", texts{"token": token})}}
	config := credentials.Config(v1.Provider{Webhook: &settings})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	return config
}

// openOn opens a store whose URL is the service's, followed by settings.URL.
func openOn(t *testing.T, service http.HandlerFunc, settings v1.WebhookProvider) (providers.Client, *providertest.Faults) {
	faults := providertest.NewFaults(t)
	settings.URL = faults.Serve(service) + settings.URL
	return providertest.Open(t, onLoopback, storeConfig(settings, texts{"password": `p"w\`})), faults
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func echoBody(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }

func echoURI(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }
