package kustomization_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConcurrentSSA(t *testing.T) {
	const together = 7
	w := newWorld(t, func(w *world) { w.options.ConcurrentSSA = together })
	// No object is read until all are being read.
	var waiting atomic.Int32
	allWaiting := make(chan struct{})
	w.onRequest(func(request *http.Request) error {
		if !strings.Contains(request.URL.Path, "/configmaps/") {
			return nil
		}
		if waiting.Add(1) == together {
			close(allWaiting)
		}
		select {
		case <-allWaiting:
			return nil
		case <-request.Context().Done():
			return request.Context().Err()
		}
	})
	var manifests []string
	for i := range together {
		manifests = append(manifests, configMap(fmt.Sprint("c", i), "one"))
	}
	assert.Len(t, inventoryOf(w.deploy("", manifests...)), together)
}

func TestHTTPRetry(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.HTTPRetries = 1 })
	var requests atomic.Int32
	failing := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		writer.WriteHeader(http.StatusBadGateway)
	}))
	defer failing.Close()
	w.stop()
	w.publish(configMap("a", "one"))
	repo := w.parse("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}}")
	require.NoError(t, cluster.Client.Status().Patch(t.Context(), repo, w.mergePatch("status: {artifact: {url: '"+failing.URL+"'}}")))
	w.kustomize("app", "")
	w.start()
	w.await("app", "ArtifactFailed", "502")
	assert.EqualValues(t, 2, requests.Load())
}

func TestRequeueDependency(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.RequeueDependency = 10 * time.Millisecond })
	w.publish(configMap("a", "one"))
	w.kustomize("app", "dependsOn: [{name: absent}]")
	w.await("app", "DependencyNotReady", "absent")
	// Nothing happens that a watch could tell of.
	w.eventually(func(c *assert.CollectT) { assert.Greater(c, w.count(`^GET \S+/kustomizations/absent`), 20) })
}
