package webhook

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"inlay.dev/inlay/pkg/providers"
)

const (
	// probe stands in for a reference while the host is worked out.
	probe = "inlay-probe"
	// maxOriginActions bounds how many beginnings of a URL are tried for its host.
	maxOriginActions = 16
)

var (
	errNotURL    = errors.New("must give a URL such as https://secrets.example.com/path")
	errMovesHost = errors.New("the scheme, host and port may not depend on a key, property or version")

	// closedOrigin matches once no further text could change the host.
	closedOrigin = regexp.MustCompile(`^\s*[a-zA-Z]+://[^/?#]+[/?#]`)
)

// parseURL drops the parser's error, which quotes the URL.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" || defaultPorts[address.Scheme] == "" {
		return nil, errNotURL
	}
	return address, nil
}

// constantOrigin gives the scheme and host of a URL template that spells them out.
func constantOrigin(source string) (origin *url.URL, isConstant bool) {
	text, _, hasAction := strings.Cut(source, "{{")
	if hasAction {
		text = closedOrigin.FindString(text)
	}
	origin, err := parseURL(text)
	return origin, err == nil
}

// findOrigin works out the one scheme and host that all of the store's requests must have.
// It renders no more of the URL than it must, since the rest may expect keys of some form.
func (s *store) findOrigin() (*url.URL, error) {
	source, values := s.settings.URL, s.values(providers.Ref{Key: probe, Property: probe, Version: probe})
	pieces := strings.SplitN(source, "{{", maxOriginActions)
	var text string
	for count := 1; text == "" && count < len(pieces); count++ {
		// A beginning that ends inside a block does not render, and the next is tried.
		beginning, _ := render(strings.Join(pieces[:count], "{{"), values, nil)
		text = closedOrigin.FindString(beginning)
	}
	if text == "" {
		var err error
		if text, err = render(source, values, nil); err != nil {
			return nil, err
		}
	}
	origin, err := parseURL(text)
	if err == nil && strings.Contains(origin.Host, probe) {
		return nil, errMovesHost
	}
	return origin, err
}

func (s *store) renderURL(ref providers.Ref) (string, error) {
	escaped := providers.Ref{Key: url.QueryEscape(ref.Key), Property: url.QueryEscape(ref.Property), Version: url.QueryEscape(ref.Version)}
	return s.urlFor(s.values(escaped))
}

// urlFor takes values that are escaped already.
func (s *store) urlFor(values groups) (string, error) {
	text, err := render(s.settings.URL, values, nil)
	if err != nil {
		return "", err
	}
	address, err := parseURL(text)
	switch {
	case err != nil:
		return "", err
	case address.Scheme != s.origin.Scheme || address.Host != s.origin.Host:
		return "", errMovesHost
	// Escaping leaves dots alone, and some servers decode %2F or %5C before they resolve them.
	case slices.ContainsFunc(strings.Split(strings.ReplaceAll(address.Path, `\`, "/"), "/"), isDots):
		return "", errors.New("the path may not have a . or .. segment")
	}
	return address.String(), nil
}

func isDots(segment string) bool {
	name, _, _ := strings.Cut(segment, ";")
	return name == "." || name == ".."
}
