package pushsecret_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/testenv/controllertest"
)

// The package shares the CRD, so only the controller is told that it is being deleted.
func TestDeletingTheCRDDeletesNoEntry(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.secret("source", login)
	w.declare("app", deletes)
	w.awaitSynced("app")
	w.Intercept(`^GET \S+/customresourcedefinitions/pushsecrets`, func(controllertest.Send) (*http.Response, error) {
		const crd = `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}`
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewBufferString(crd))}, nil
	})
	w.remove("PushSecret", "app")
	w.awaitGone("PushSecret", "app")
	assert.Equal(t, login, w.stored("app"))
}
