package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"k8s.io/utils/lru"
)

const (
	defaultMaxSize  = 256 << 20
	defaultMaxFiles = 100_000

	firstDelay, longestDelay = 250 * time.Millisecond, 10 * time.Second
	attemptTimeout           = 2 * time.Minute

	// Many readers share a few sources, so the trees that were used last stay in memory, and the very last whatever its size.
	maxCachedTrees, maxCachedSize = 64, 32 << 20
)

// ErrNotFound means that the server does not have the archive, as after a restart of source-controller.
// It says nothing about the files in the source.
var ErrNotFound = errors.New("artifact not found")

// Options configures a Fetcher.
type Options struct {
	// Retries is how often a download is tried again after a network fault or a server's error.
	Retries int
	// MaxSize limits the bytes of an archive, both packed and unpacked. The default is 256 MiB.
	MaxSize int64
	// MaxFiles limits its files and folders. The default is 100,000.
	MaxFiles int
}

// Fetcher downloads artifacts. It is safe for concurrent use.
type Fetcher struct {
	options Options
	trees   *lru.Cache

	keeping sync.Mutex
	// cached is the size of the trees.
	cached int64
}

// NewFetcher makes a Fetcher.
func NewFetcher(options Options) *Fetcher {
	options.MaxSize = cmp.Or(options.MaxSize, defaultMaxSize)
	options.MaxFiles = cmp.Or(options.MaxFiles, defaultMaxFiles)
	f := &Fetcher{options: options}
	f.trees = lru.NewWithEvictionFunc(maxCachedTrees, func(_ lru.Key, tree any) { f.cached -= tree.(*Tree).size })
	return f
}

// Fetch gives an artifact's files. Nothing is unpacked before the digest has matched.
func (f *Fetcher) Fetch(ctx context.Context, artifact Artifact) (*Tree, error) {
	// With the digest alone as the key, knowing it would be enough to read another tenant's files.
	key := [2]string{artifact.URL, artifact.Digest}
	if tree, found := f.trees.Get(key); found {
		return tree.(*Tree), nil
	}
	tree, err := f.fetch(ctx, artifact)
	if err != nil {
		return nil, fmt.Errorf("artifact of revision %s: %w", artifact.Revision, err)
	}
	f.keep(key, tree)
	return tree, nil
}

func (f *Fetcher) keep(key lru.Key, tree *Tree) {
	f.keeping.Lock()
	defer f.keeping.Unlock()
	f.trees.Remove(key)
	for f.cached += tree.size; f.cached > maxCachedSize && f.trees.Len() > 0; {
		f.trees.RemoveOldest()
	}
	f.trees.Add(key, tree)
}

func (f *Fetcher) fetch(ctx context.Context, artifact Artifact) (*Tree, error) {
	expected, err := parseDigest(artifact.Digest)
	if err != nil {
		return nil, err
	}
	address, err := locate(artifact.URL)
	if err != nil {
		return nil, err
	}
	archive, err := f.download(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", address.Redacted(), err)
	}
	if err := expected.check(archive); err != nil {
		return nil, err
	}
	return unpack(archive, f.options)
}

// locate honours the variables with which Flux's controllers reach a forwarded port from outside the cluster.
func locate(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("its URL is not an http or https address")
	}
	variable := "SOURCE_CONTROLLER_LOCALHOST"
	if strings.HasPrefix(address.Host, "source-watcher") {
		variable = "SOURCE_WATCHER_LOCALHOST"
	}
	address.Host = cmp.Or(os.Getenv(variable), address.Host)
	return address, nil
}

func (f *Fetcher) download(ctx context.Context, address *url.URL) (archive []byte, err error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// Otherwise the client would unpack an archive that a server labels as gzip-encoded, and the digest would differ.
	request.Header.Set("Accept-Encoding", "identity")
	// An answer that breaks off in here is retried too.
	request.SetResponseHandler(func(response *http.Response) (err error) {
		if response.StatusCode == http.StatusOK && response.ContentLength <= f.options.MaxSize {
			archive, err = io.ReadAll(io.LimitReader(response.Body, f.options.MaxSize+1))
		}
		return err
	})
	client := retryablehttp.Client{
		HTTPClient: &http.Client{Timeout: attemptTimeout}, RetryMax: f.options.Retries, RetryWaitMin: firstDelay, RetryWaitMax: longestDelay,
		CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: retryablehttp.DefaultBackoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	response, err := client.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	switch {
	case err != nil:
		return nil, cmp.Or(errors.Unwrap(err), err)
	case response.StatusCode == http.StatusNotFound:
		return nil, ErrNotFound
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case max(response.ContentLength, int64(len(archive))) > f.options.MaxSize:
		return nil, f.options.tooLarge()
	}
	return archive, nil
}

func (o Options) tooLarge() error {
	return fmt.Errorf("it is larger than the limit of %g MiB", float64(o.MaxSize)/(1<<20))
}
