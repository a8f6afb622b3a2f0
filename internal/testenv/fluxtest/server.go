package fluxtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/flux/artifact"
)

// Server serves artifacts on loopback.
type Server struct {
	server    *httptest.Server
	archives  sync.Map
	revisions atomic.Int64
}

// NewServer starts a Server.
func NewServer() *Server {
	s := &Server{}
	s.server = httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		archive, found := s.archives.Load(request.URL.Path)
		if !found {
			http.NotFound(writer, request)
			return
		}
		_, _ = writer.Write(archive.([]byte))
	}))
	return s
}

// Close stops the Server.
func (s *Server) Close() { s.server.Close() }

// Archive packs files, by path, as source-controller does.
func Archive(files map[string]string) []byte {
	var archive bytes.Buffer
	stream := gzip.NewWriter(&archive)
	entries := tar.NewWriter(stream)
	// Writing to memory cannot fail.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = entries.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = entries.Write([]byte(files[name]))
	}
	_, _ = entries.Close(), stream.Close()
	return archive.Bytes()
}

// Serve offers an archive under a new URL and revision.
func (s *Server) Serve(archive []byte) artifact.Artifact {
	commit := fmt.Sprintf("%040x", s.revisions.Add(1))
	path := "/" + commit + ".tar.gz"
	s.archives.Store(path, archive)
	return artifact.Artifact{URL: s.server.URL + path, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive)), Revision: "main@sha1:" + commit}
}

// Remove makes the Server answer 404 for an artifact.
func (s *Server) Remove(served artifact.Artifact) {
	s.archives.Delete(strings.TrimPrefix(served.URL, s.server.URL))
}

// Source names a GitRepository, OCIRepository, Bucket or ExternalArtifact.
type Source struct{ Kind, Namespace, Name string }

// Publish makes files the new revision of a source, which it creates if need be.
func (s *Server) Publish(ctx context.Context, cluster client.Client, source Source, files map[string]string) (artifact.Artifact, error) {
	served := s.Serve(Archive(files))
	return served, source.SetArtifact(ctx, cluster, served)
}

// Object gives the source with the least spec that its CRD accepts, and no status.
func (s Source) Object() *unstructured.Unstructured {
	specs := map[string]map[string]any{
		"GitRepository":    {"interval": "1h", "url": "https://git.example.com/repository"},
		"OCIRepository":    {"interval": "1h", "url": "oci://registry.example.com/repository"},
		"Bucket":           {"interval": "1h", "bucketName": "bucket", "endpoint": "s3.example.com"},
		"ExternalArtifact": {},
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "source.toolkit.fluxcd.io/v1",
		"kind":       s.Kind,
		"metadata":   map[string]any{"namespace": s.Namespace, "name": s.Name},
		"spec":       specs[s.Kind],
	}}
}

// SetArtifact writes the status of a ready source, which it creates if need be.
func (s Source) SetArtifact(ctx context.Context, cluster client.Client, served artifact.Artifact) error {
	object := s.Object()
	err := cluster.Get(ctx, client.ObjectKeyFromObject(object), object)
	if apierrors.IsNotFound(err) {
		err = cluster.Create(ctx, object)
	}
	if err != nil {
		return err
	}
	before, now := object.DeepCopy(), time.Now().UTC().Format(time.RFC3339)
	object.Object["status"] = map[string]any{
		"observedGeneration": object.GetGeneration(),
		"artifact": map[string]any{
			"url": served.URL, "digest": served.Digest, "revision": served.Revision, "metadata": served.Metadata,
			"path": served.URL[strings.LastIndex(served.URL, "/")+1:], "lastUpdateTime": now,
		},
		"conditions": []any{map[string]any{
			"type": "Ready", "status": "True", "reason": "Succeeded", "message": "stored artifact for revision '" + served.Revision + "'",
			"lastTransitionTime": now, "observedGeneration": object.GetGeneration(),
		}},
	}
	return cluster.Status().Patch(ctx, object, client.MergeFrom(before))
}
