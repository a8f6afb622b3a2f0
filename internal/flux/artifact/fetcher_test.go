package artifact_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/blake3"

	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/testenv/fluxtest"
)

var sample = map[string]string{"a.yaml": "a", "./apps/web/b.yaml": "b", "apps/empty": ""}

func newServer(t *testing.T) *fluxtest.Server {
	server := fluxtest.NewServer()
	t.Cleanup(server.Close)
	return server
}

func fetch(t *testing.T, served artifact.Artifact, options artifact.Options) (*artifact.Tree, error) {
	return artifact.NewFetcher(options).Fetch(t.Context(), served)
}

func pack(t *testing.T, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	stream := gzip.NewWriter(&archive)
	entries := tar.NewWriter(stream)
	for _, header := range headers {
		require.NoError(t, entries.WriteHeader(&header))
		_, err := entries.Write(make([]byte, header.Size))
		require.NoError(t, err)
	}
	require.NoError(t, entries.Close())
	require.NoError(t, stream.Close())
	return archive.Bytes()
}

func TestAnArtifactIsAFileSystem(t *testing.T) {
	tree, err := fetch(t, newServer(t).Serve(fluxtest.Archive(sample)), artifact.Options{})
	require.NoError(t, err)
	require.NoError(t, fstest.TestFS(tree, "a.yaml", "apps/web/b.yaml", "apps/empty"))
	content, err := fs.ReadFile(tree, "apps/web/b.yaml")
	require.NoError(t, err)
	assert.Equal(t, "b", string(content))
}

func TestTheDigestIsChecked(t *testing.T) {
	archive := fluxtest.Archive(sample)
	served := newServer(t).Serve(archive)
	for digest, refusal := range map[string]string{
		fmt.Sprintf("sha384:%x", sha512.Sum384(archive)): "",
		fmt.Sprintf("sha512:%x", sha512.Sum512(archive)): "",
		fmt.Sprintf("blake3:%x", blake3.Sum256(archive)): "",
		"sha256:" + strings.Repeat("0", 64):              "does not match the digest",
		"md5:00":                                         "is not a sha256",
		"":                                               "is not a sha256",
	} {
		served.Digest = digest
		if _, err := fetch(t, served, artifact.Options{}); refusal == "" {
			assert.NoError(t, err, digest)
		} else {
			assert.ErrorContains(t, err, refusal, digest)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	server, whole := newServer(t), fluxtest.Archive(sample)
	for reason, test := range map[string]struct {
		archive []byte
		want    string
	}{
		"a path above the root":       {pack(t, tar.Header{Name: "a/../../b"}), "leads out of the archive"},
		"an absolute path":            {pack(t, tar.Header{Name: "/b"}), "leads out of the archive"},
		"a symbolic link":             {pack(t, tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "b"}), "is a link"},
		"a file below a file":         {pack(t, tar.Header{Name: "a"}, tar.Header{Name: "a/b"}), "both a file and a folder"},
		"large only once unpacked":    {pack(t, tar.Header{Name: "a", Size: 600 << 10}, tar.Header{Name: "b", Size: 600 << 10}), "unpacked, it is larger than the limit of 1 MiB"},
		"large as it is":              {make([]byte, 1<<20+1), "larger than the limit of 1 MiB"},
		"folders count":               {pack(t, tar.Header{Name: strings.Repeat("a/", 10) + "b"}), "limit of 10 files"},
		"half of it must not be used": {whole[:len(whole)/2], "not a whole .tar.gz"},
		"a web page":                  {[]byte("<html>Sign in</html>"), "not a whole .tar.gz"},
	} {
		_, err := fetch(t, server.Serve(test.archive), artifact.Options{MaxSize: 1 << 20, MaxFiles: 10})
		assert.ErrorContains(t, err, test.want, reason)
	}
}

func TestOnlyPassingFaultsAreRetried(t *testing.T) {
	archive := fluxtest.Archive(sample)
	served := newServer(t).Serve(archive)
	for _, test := range []struct{ firstAnswer, retries, requests int }{{503, 1, 2}, {503, 0, 1}, {404, 3, 1}, {403, 3, 1}} {
		var requests atomic.Int32
		flaky := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				writer.WriteHeader(test.firstAnswer)
			}
			_, _ = writer.Write(archive)
		}))
		served.URL = flaky.URL
		_, err := fetch(t, served, artifact.Options{Retries: test.retries})
		flaky.Close()
		assert.EqualValues(t, test.requests, requests.Load(), test)
		assert.Equal(t, test.requests == 2, err == nil, test)
		if test.firstAnswer == http.StatusNotFound {
			require.ErrorIs(t, err, artifact.ErrNotFound)
		} else {
			require.NotErrorIs(t, err, artifact.ErrNotFound)
		}
	}
}

func TestTheHostCanBeReplaced(t *testing.T) {
	served := newServer(t).Serve(fluxtest.Archive(sample))
	host, _, _ := strings.Cut(strings.TrimPrefix(served.URL, "http://"), "/")
	// Another server has other bytes at the same path.
	served.URL = newServer(t).Serve(nil).URL
	_, err := fetch(t, served, artifact.Options{})
	require.Error(t, err)
	t.Setenv("SOURCE_CONTROLLER_LOCALHOST", host)
	_, err = fetch(t, served, artifact.Options{})
	require.NoError(t, err)
}

func TestRecentTreesAreKeptByAddressAndDigest(t *testing.T) {
	server, fetcher := newServer(t), artifact.NewFetcher(artifact.Options{})
	available := func(served artifact.Artifact) bool {
		_, err := fetcher.Fetch(t.Context(), served)
		server.Remove(served)
		return err == nil
	}
	small, large := server.Serve(fluxtest.Archive(sample)), server.Serve(pack(t, tar.Header{Name: "a", Size: 33 << 20}))
	require.True(t, available(small))
	assert.True(t, available(small), "from memory")
	assert.False(t, available(artifact.Artifact{URL: small.URL + "x", Digest: small.Digest}), "a digest alone opens nothing")

	require.True(t, available(large))
	assert.True(t, available(large), "the last one stays whatever its size")
	assert.False(t, available(small), "it made room")
}
