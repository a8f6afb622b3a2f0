package providers

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// BaseURL gives a server's address in a form to which a path can be added. Its error does not quote it, since it may hold a password.
func BaseURL(address, example string) (string, error) {
	address = strings.TrimRight(strings.TrimSpace(address), "/")
	server, err := url.Parse(address)
	if err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" || strings.ContainsAny(address, "?#") {
		return "", fmt.Errorf("must be a URL such as %s", example)
	}
	return address, nil
}

// OnlyLatest is for a store without versions or metadata, where the latest value would be the wrong answer to a request for either.
func (r Ref) OnlyLatest() error {
	switch {
	case r.Version != "":
		return errors.New("this store serves only the latest version of a secret; remove version")
	case r.Metadata:
		return errors.New("this store has no metadata to fetch; remove metadataPolicy")
	}
	return nil
}

// MatchesName is true for any name if the query has no pattern.
func (q Query) MatchesName(name string) bool { return q.Name == nil || q.Name.MatchString(name) }
