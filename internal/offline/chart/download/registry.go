package download

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	chartLayer           = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	maxManifest, maxTags = 4 << 20, 200_000
)

func (c *Client) fromRegistry(ctx context.Context, address *url.URL, ref Ref) (archive Archive, err error) {
	repository, err := remote.NewRepository(address.Host + strings.TrimRight(address.Path, "/"))
	if err != nil || repository.Reference.Reference != "" {
		return Archive{}, errors.New("it is not oci://HOST/PATH, in lower case and with no tag")
	}
	client := &auth.Client{Client: c.http, Cache: c.tokens}
	if repository.Client, repository.PlainHTTP = client, ref.PlainHTTP; !ref.PlainHTTP || isLoopback(address.Hostname()) {
		client.Credential = c.logins.forRegistry
	} else {
		// Neither may a token that an encrypted connection got.
		client.Cache = nil
	}
	if ref.Digest == "" {
		if archive.Tag, err = findTag(ctx, repository, ref); err != nil {
			return Archive{}, err
		}
	}
	reference := cmp.Or(ref.Digest, archive.Tag)
	described, body, err := repository.FetchReference(ctx, reference)
	if errors.Is(err, errdef.ErrNotFound) {
		return Archive{}, fmt.Errorf("it has no %s", reference)
	} else if err != nil {
		return Archive{}, err
	}
	defer body.Close()
	text, err := readAtMost(body, maxManifest)
	if err = cmp.Or(err, verify(text, described.Digest)); err != nil {
		return Archive{}, err
	}
	layer, err := chooseLayer(text, ref.MediaType)
	if err != nil {
		return Archive{}, err
	}
	archive.Manifest, archive.Digest = described.Digest, layer.Digest
	if archive.Content = c.cached(layer.Digest); archive.Content != nil {
		return archive, nil
	}
	blob, err := repository.Blobs().Fetch(ctx, layer)
	if err != nil {
		return Archive{}, err
	}
	defer blob.Close()
	archive.Content, err = readAtMost(blob, maxArchive)
	return archive, cmp.Or(err, verify(archive.Content, layer.Digest))
}

// chooseLayer takes the first one unless told otherwise, as source-controller does.
func chooseLayer(text []byte, mediaType string) (ocispec.Descriptor, error) {
	var manifest ocispec.Manifest
	if json.Unmarshal(text, &manifest) != nil {
		return ocispec.Descriptor{}, errors.New("its manifest does not parse")
	}
	index := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return mediaType == "" || layer.MediaType == mediaType })
	switch {
	case index < 0:
		return ocispec.Descriptor{}, fmt.Errorf("it has no layer of the type %s", cmp.Or(mediaType, chartLayer))
	case manifest.Layers[index].Digest.Validate() != nil:
		return ocispec.Descriptor{}, errors.New("the digest of its layer is not valid")
	case manifest.Layers[index].Size > maxArchive:
		return ocispec.Descriptor{}, tooLarge(maxArchive)
	case strings.Contains(manifest.Layers[index].MediaType, "provenance"):
		return ocispec.Descriptor{}, fmt.Errorf("its first layer is no chart; set layerSelector.mediaType to %s", chartLayer)
	}
	return manifest.Layers[index], nil
}

// findTag lists the tags only for a range. A tag has _ where a version has +.
func findTag(ctx context.Context, repository *remote.Repository, ref Ref) (string, error) {
	if ref.Version == "" {
		return cmp.Or(ref.Tag, "latest"), nil
	}
	if _, err := semver.StrictNewVersion(ref.Version); err == nil && ref.Filter == "" {
		tag := strings.ReplaceAll(ref.Version, "+", "_")
		if _, err := repository.Resolve(ctx, tag); !errors.Is(err, errdef.ErrNotFound) {
			return tag, err
		}
	}
	filter, err := regexp.Compile(ref.Filter)
	if err != nil {
		return "", errors.New("semverFilter is no regular expression")
	}
	var versions []string
	seen := 0
	if err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			// A tag such as 20240101 would pass for the greatest version.
			if filter.MatchString(tag) && strings.Count(tag, ".") >= 2 {
				versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
			}
		}
		if seen += max(len(tags), 100); seen > maxTags {
			return fmt.Errorf("it has more than %d tags", maxTags)
		}
		return nil
	}); err != nil {
		return "", err
	}
	chosen, err := choose(versions, ref.Version)
	if err != nil {
		return "", err
	}
	return strings.ReplaceAll(versions[chosen], "+", "_"), nil
}
