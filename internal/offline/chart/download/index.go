package download

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v2"

	"inlay.dev/inlay/internal/plaintext"
)

// repository is a Helm repository whose index has been read.
type repository struct {
	address *url.URL
	login   repositoryLogin
	http    *http.Client
	index   struct{ Entries map[string][]entry }
}

type entry struct {
	Version, Digest string
	URLs            []string
}

func (c *Client) openRepository(ctx context.Context, address *url.URL) (_ *repository, err error) {
	r := &repository{address: address, http: c.http}
	if r.login, err = c.logins.forRepository(address); err != nil {
		return nil, err
	}
	if config, err := r.login.tls(); err != nil {
		return nil, err
	} else if config != nil {
		r.http = newHTTPClient(config)
	}
	text, err := r.get(ctx, address.JoinPath("index.yaml"), maxIndex)
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", describe(err))
	}
	unmarshal := yaml.Unmarshal
	if text = plaintext.Decode(text); bytes.HasPrefix(text, []byte(`{"`)) {
		unmarshal = json.Unmarshal
	}
	if unmarshal(text, &r.index) != nil || r.index.Entries == nil {
		return nil, errors.New("index.yaml is not the index of a Helm repository")
	}
	return r, nil
}

func (r *repository) get(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if r.login.Username != "" && (r.login.EveryHost || address.Host == r.address.Host) {
		request.SetBasicAuth(r.login.Username, r.login.Password)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode, "helm repo add")
	}
	return readAtMost(response.Body, limit)
}

func (c *Client) fromIndex(ctx context.Context, address *url.URL, ref Ref) (Archive, error) {
	once, _ := c.indexes.LoadOrStore(ref.URL, sync.OnceValues(func() (*repository, error) { return c.openRepository(ctx, address) }))
	r, err := once.(func() (*repository, error))()
	if err != nil {
		return Archive{}, err
	}
	entries := slices.DeleteFunc(slices.Clone(r.index.Entries[ref.Chart]), func(e entry) bool { return len(e.URLs) == 0 })
	if len(entries) == 0 {
		return Archive{}, fmt.Errorf("it has no chart %s", ref.Chart)
	}
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	chosen, err := choose(versions, ref.Version)
	if err != nil {
		return Archive{}, fmt.Errorf("%s: %w", ref.Chart, err)
	}
	return c.fromEntry(ctx, r, entries[chosen])
}

func (c *Client) fromEntry(ctx context.Context, r *repository, listed entry) (archive Archive, err error) {
	address, err := r.address.JoinPath("index.yaml").Parse(listed.URLs[0])
	if err != nil {
		return Archive{}, errors.New("the URL that its index lists is not valid")
	}
	archive.Digest = digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(strings.ToLower(listed.Digest), "sha256:"))
	if archive.Content = c.cached(archive.Digest); archive.Content != nil {
		return archive, nil
	}
	if address.Scheme == "oci" {
		// The digest that such an index lists is not always the layer's. The registry has its own.
		address.Path, _, _ = strings.Cut(address.Path, ":")
		archive, err = c.fromRegistry(ctx, address, Ref{Version: listed.Version, MediaType: chartLayer})
		return archive, err
	}
	if address.Host == r.address.Host && address.RawQuery == "" {
		address.RawQuery = r.address.RawQuery
	}
	if archive.Content, err = r.get(ctx, address, maxArchive); err != nil {
		return Archive{}, err
	}
	if listed.Digest == "" {
		archive.Digest = digest.FromBytes(archive.Content)
	}
	return archive, verify(archive.Content, archive.Digest)
}

// choose gives the index of that very version, or else of the greatest in the range.
func choose(versions []string, wanted string) (int, error) {
	if exact := slices.Index(versions, wanted); exact >= 0 {
		return exact, nil
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, fmt.Errorf("%q is no version and no range", wanted)
	}
	var best *semver.Version
	chosen := -1
	for i, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best, chosen = version, i
		}
	}
	if chosen < 0 {
		return 0, fmt.Errorf("no version matches %s", wanted)
	}
	return chosen, nil
}
