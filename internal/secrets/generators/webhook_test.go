package generators_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/testenv/cloudtest"
)

func TestWebhook(t *testing.T) {
	var requests atomic.Int32
	cloudtest.Route(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		status := map[string]int{"/issue": http.StatusOK, "/gone": http.StatusNotFound, "/broken": http.StatusBadGateway}[r.URL.Path]
		cloudtest.Answer(w, status, cloudtest.Object{"data": cloudtest.Object{"session": r.Method + " " + cloudtest.Bearer(r), "expires_in": 600}})
	}))
	c := newTenant(t, map[string]string{"token": "t"})
	const request = "method: POST, headers: {Authorization: 'Bearer {{ .auth.token }}'}, secrets: [{name: auth, secretRef: {name: login}}], result: {jsonPath: $.data}, "
	c.fails("Webhook", request+"url: 'https://allowed.test/issue'", `^secrets\[0\].secretRef: .*needs the label external-secrets.io/type: webhook`)
	c.Objects[0].Labels = map[string]string{"external-secrets.io/type": "webhook"}
	c.fails("Webhook", request+"url: 'https://other.test/issue'", "^url: other.test: a Webhook reaches only")
	assert.Zero(t, requests.Load())

	c.fails("Webhook", request+"url: 'https://allowed.test/broken'", "^url: .*502")
	assert.EqualValues(t, 1, requests.Load(), "the server may have issued something")
	c.fails("Webhook", request+"url: 'https://allowed.test/gone'", "404")

	values, lifetime := c.run("Webhook", request+"url: 'https://allowed.test/issue'")
	assert.Equal(t, map[string]string{"session": "POST t", "expires_in": "600"}, values)
	assert.InDelta(t, 600, lifetime, slack)

	values, lifetime = c.run("ClusterGenerator", "kind: Webhook, generator: {webhookSpec: {url: 'https://other.test/issue'}}")
	assert.Contains(t, values, "data")
	assert.Zero(t, lifetime)
}
