package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

type request struct {
	url, body string
	header    http.Header
}

// values gives the templates their dot. A store that serves all namespaces has no namespace to give.
func (s *store) values(ref providers.Ref) groups {
	values := maps.Clone(s.secrets)
	values[refGroup] = map[string]string{"key": ref.Key, "property": ref.Property, "version": ref.Version}
	if s.namespace != "" {
		values[refGroup]["namespace"] = s.namespace
	}
	return values
}

// newRequest renders the templates. Its errors start with the name of the field.
func (s *store) newRequest(ref providers.Ref) (request, error) {
	address, err := s.renderURL(ref)
	if err != nil {
		return request{}, fmt.Errorf("url: %w", err)
	}
	values := s.values(ref)
	header, err := s.renderHeader(values)
	if err != nil {
		return request{}, err
	}
	body, err := render(s.settings.Body, values, textsOf(ref).forBody(s.settings.Body, header.Get("Content-Type")))
	if err != nil {
		return request{}, fmt.Errorf("body: %w", err)
	}
	return request{url: address, body: body, header: header}, nil
}

func (s *store) renderHeader(values groups) (http.Header, error) {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(s.settings.Headers)) {
		value, err := render(s.settings.Headers[name], values, nil)
		// A token in a Secret often ends in a line break.
		if value = strings.TrimSpace(value); err == nil && !httpguts.ValidHeaderFieldValue(value) {
			err = errors.New("the value holds a line break or another control character")
		}
		if err != nil {
			return nil, fmt.Errorf("headers[%q]: %w", name, err)
		}
		header.Add(name, value)
	}
	return header, nil
}

// fetch gives the body of the answer for a reference.
func (s *store) fetch(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if ref.Metadata {
		return nil, errors.New("a webhook store has no metadata; remove metadataPolicy")
	}
	outgoing, err := s.newRequest(ref)
	if err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	// Two keys never share an answer, since a service may make a new value for each request.
	identity := fmt.Sprintf("%q %q %q %q", ref.Key, outgoing.url, outgoing.header, outgoing.body)
	body, err := s.reads.Do(ctx, identity, func(ctx context.Context) ([]byte, error) {
		return s.client.Send(ctx, cmp.Or(s.settings.Method, http.MethodGet), outgoing.url, outgoing.header, outgoing.body)
	})
	switch {
	case storehttp.StatusOf(err).Code == http.StatusNotFound:
		return nil, providers.ErrNotFound
	case err != nil:
		return nil, fmt.Errorf("%s.url: %w", settingsPath, err)
	}
	return body, nil
}
