// Package download gets charts from Helm repositories and OCI registries, and keeps them in a cache.
//
// The cache holds archives as they were published, and the digest that each reference led to. It holds no URL, index, login or value.
package download

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// Ref says where a chart is.
type Ref struct {
	// URL is that of a Helm repository or, with oci://, of a repository in a registry.
	URL string
	// Chart is the name in a Helm repository's index.
	Chart string
	// Version is a version or a range. In a registry Digest wins over it, and it wins over Tag.
	Version, Filter, Tag, Digest string
	// MediaType chooses the layer.
	MediaType string
	PlainHTTP bool
}

// InRepository gives the Ref for a chart of a HelmRepository, of either type.
func InRepository(address, chart, version string) Ref {
	if version == "" {
		version = "*"
	}
	if address = strings.TrimRight(address, "/"); strings.HasPrefix(address, "oci://") {
		return Ref{URL: address + "/" + chart, Version: version, MediaType: chartLayer}
	}
	return Ref{URL: address, Chart: chart, Version: version}
}

// Archive is a packaged chart.
type Archive struct {
	Content []byte
	resolved
}

// resolved is what a Ref led to.
type resolved struct {
	Digest digest.Digest `json:"digest"`
	// Manifest and Tag are set for a registry.
	Manifest digest.Digest `json:"manifest,omitempty"`
	Tag      string        `json:"tag,omitempty"`
}

// Options configures a Client.
type Options struct {
	// Cache is a folder, which is made when it is first written.
	Cache string
	// Refresh asks again what tags and versions lead to.
	Refresh bool
	// Progress, if set, is told when a download starts and ends. It is called from one goroutine at a time.
	Progress func(done, started int)
}

// Client is safe for concurrent use.
type Client struct {
	options Options
	http    *http.Client
	logins  logins
	tokens  auth.Cache
	indexes sync.Map

	progress      sync.Mutex
	done, started int
}

// New reads no file and opens no connection.
func New(options Options) *Client {
	return &Client{options: options, http: newHTTPClient(nil), logins: newLogins(), tokens: auth.NewCache()}
}

// Get gives a chart whose digest has been checked. Its errors show no login and no query.
func (c *Client) Get(ctx context.Context, ref Ref) (Archive, error) {
	address, err := url.Parse(ref.URL)
	if err != nil || address.Host == "" || address.Scheme != "oci" && address.Scheme != "http" && address.Scheme != "https" {
		return Archive{}, errors.New("its URL must start with oci://, https:// or http://, and a host")
	}
	// The cache's names owe nothing to a login.
	key := ref
	key.URL = shown(address)
	if known, found := c.resolution(key); found && (!c.options.Refresh || ref.Digest != "") {
		if content := c.cached(known.Digest); content != nil {
			return Archive{content, known}, nil
		}
	}

	c.count(&c.started)
	defer c.count(&c.done)
	get := c.fromIndex
	if address.Scheme == "oci" {
		get = c.fromRegistry
	}
	archive, err := get(ctx, address, ref)
	if err != nil {
		return Archive{}, fmt.Errorf("%s: %w", key.URL, describe(err))
	}
	return archive, c.store(key, archive)
}

func (c *Client) count(counter *int) {
	c.progress.Lock()
	defer c.progress.Unlock()
	if *counter++; c.options.Progress != nil {
		c.options.Progress(c.done, c.started)
	}
}

func shown(address *url.URL) string { return address.Scheme + "://" + address.Host + address.Path }
