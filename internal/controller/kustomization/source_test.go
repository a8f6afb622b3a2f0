package kustomization_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/controller/kustomization"
	"inlay.dev/inlay/internal/testenv/fluxtest"
)

func TestSourceReference(t *testing.T) {
	w := newWorld(t)
	for name, kind := range map[string]string{"git": "GitRepository", "oci": "OCIRepository", "bucket": "Bucket", "external": "ExternalArtifact"} {
		source := fluxtest.Source{Kind: kind, Namespace: w.namespace, Name: name}
		w.kustomize(name, "sourceRef: {kind: "+kind+", name: "+name+"}")
		w.await(name, "ArtifactFailed", "not found")
		require.NoError(t, cluster.Client.Create(t.Context(), source.Object()))
		w.await(name, "ArtifactFailed", "has no artifact yet")
		for _, value := range []string{"first", "second"} {
			served := artifacts.Serve(fluxtest.Archive(files{"a.yaml": configMap(name, value)}))
			served.Metadata = map[string]string{"org.opencontainers.image.revision": "origin-" + value}
			require.NoError(t, source.SetArtifact(t.Context(), cluster.Client, served))
			assert.Equal(t, "origin-"+value, w.awaitRevision(name, served.Revision).Status.LastAppliedOriginRevision)
			assert.Equal(t, value, w.value(name))
		}
	}

	w.restart(func(o *kustomization.Options) { o.Gates.ExternalArtifact = false })
	w.awaitCondition("external", "Stalled", "AccessDenied", "ExternalArtifact=true")
}

func TestCrossNamespaceReferences(t *testing.T) {
	w := newWorld(t)
	shared := fluxtest.Source{Kind: "GitRepository", Namespace: cluster.Namespace(t), Name: "shared"}
	served, err := artifacts.Publish(t.Context(), cluster.Client, shared, files{"a.yaml": configMap("a", "one")})
	require.NoError(t, err)
	w.kustomize("app", "sourceRef: {kind: GitRepository, name: shared, namespace: "+shared.Namespace+"}")
	w.awaitRevision("app", served.Revision)

	w.restart(func(o *kustomization.Options) { o.NoCrossNamespaceRefs = true })
	w.await("app", "AccessDenied", "spec.sourceRef")
	w.kustomize("app", "dependsOn: [{name: other, namespace: "+shared.Namespace+"}]")
	w.await("app", "AccessDenied", "spec.dependsOn[0]")
	assert.Equal(t, "one", w.value("a"), "a refusal prunes nothing")
}

func TestAFailureAppliesAndPrunesNothing(t *testing.T) {
	w := newWorld(t)
	good := w.deploy("force: true, decryption: {provider: sops}", configMap("kept", "old"), configMap("stale", "old"), manifest("Widget", "w", "spec: {size: 1}"))
	writes := w.writes()
	changes := w.expand(configMap("kept", "new") + configMap("added", "new"))

	for _, test := range []struct {
		reason, more, failure, message string
		spoil                          func(url, digest *string)
	}{
		{"the download is not what the source promised", "", "ArtifactFailed", "digest", func(_, digest *string) { *digest = artifacts.Serve(nil).Digest }},
		{"the archive is gone", "", "ArtifactFailed", "artifact not found", func(url, _ *string) { *url += ".missing" }},
		{"the build fails", "---\nkind: [", "BuildFailed", "all.yaml", nil},
		{"no key fits", newAgeKey(t).encryptSecret(t, "s", "value"), "BuildFailed", "decryption failed", nil},
		{"the last object fails its dry run, which force must not take for an immutable field",
			manifest("Widget", "w", "spec: {colour: green}"), "ReconciliationFailed", "spec.colour", nil},
		{"a kind is unknown", "---\n{apiVersion: no.example.com/v1, kind: Nothing, metadata: {name: a}}", "ReconciliationFailed", "is its CRD installed?", nil},
	} {
		served := artifacts.Serve(fluxtest.Archive(files{"all.yaml": changes + test.more}))
		if test.spoil != nil {
			test.spoil(&served.URL, &served.Digest)
		}
		require.NoError(t, w.repo().SetArtifact(t.Context(), cluster.Client, served))
		failed := w.await("app", test.failure, test.message)
		assert.Equal(t, served.Revision, failed.Status.LastAttemptedRevision, test.reason)
		assert.Equal(t, good.Status.LastAppliedRevision, failed.Status.LastAppliedRevision, test.reason)
		assert.Equal(t, inventoryOf(good), inventoryOf(failed), test.reason)
		require.Equal(t, writes, w.writes(), test.reason)
	}
}

func TestAnArtifactThatComesBackNeedsNoEvent(t *testing.T) {
	notified := newReceiver(t)
	w := newWorld(t, notified.listen, func(w *world) { w.options.MinRetryDelay = 20 * time.Millisecond })
	archive := fluxtest.Archive(files{"a.yaml": configMap("a", "one")})
	var stored atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if !stored.Load() {
			http.NotFound(writer, request)
			return
		}
		_, _ = writer.Write(archive)
	}))
	defer server.Close()
	served := artifacts.Serve(archive)
	served.URL = server.URL + "/a.tar.gz"
	require.NoError(t, w.repo().SetArtifact(t.Context(), cluster.Client, served))
	w.kustomize("app", "")
	w.await("app", "ArtifactFailed", "artifact not found")
	stored.Store(true)
	w.awaitRevision("app", served.Revision)
	assert.Equal(t, []string{"info Progressing", "info ReconciliationSucceeded"}, notified.upToSuccess(w), "as in Flux, a missing archive alerts no one")
}
