package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const remoteKeyName, secretKeyName = "remoteKey", "secretKey"

// takenNames mean something else under .remoteRef. A URL or header that prints one must not get the value.
var takenNames = []string{remoteKeyName, secretKeyName, "key", "property", "version", "namespace"}

// pushValues gives the templates of a push their dot, which has the value under the remote key.
func (s *store) pushValues(to providers.Destination, value string, escape func(string) string) groups {
	values := maps.Clone(s.secrets)
	values[refGroup] = map[string]string{remoteKeyName: escape(to.Key), secretKeyName: escape(to.SourceKey)}
	if s.namespace != "" {
		values[refGroup]["namespace"] = s.namespace
	}
	if !slices.Contains(takenNames, to.Key) {
		// A URL that looks the value up by .remoteRef.remoteKey has the escaped key.
		values[refGroup][to.Key], values[refGroup][escape(to.Key)] = escape(value), escape(value)
	}
	return values
}

func verbatim(text string) string { return text }

// pushTarget renders all but the body.
func (s *store) pushTarget(to providers.Destination, value string) (request, error) {
	address, err := s.urlFor(s.pushValues(to, value, url.QueryEscape))
	if err != nil {
		return request{}, fmt.Errorf("%s.url: %w", settingsPath, err)
	}
	header, err := s.renderHeader(s.pushValues(to, value, verbatim))
	if err != nil {
		return request{}, fmt.Errorf("%s.%w", settingsPath, err)
	}
	return request{url: address, header: header}, nil
}

func (s *store) pushRequest(to providers.Destination, value string) (request, error) {
	outgoing, err := s.pushTarget(to, value)
	if outgoing.body = value; err != nil || s.settings.Body == "" {
		return outgoing, err
	}
	values := s.pushValues(to, value, verbatim)
	values[refGroup][to.Key] = value
	outgoing.body, err = render(s.settings.Body, values, refTexts{to.Key, to.SourceKey, value}.forBody(s.settings.Body, outgoing.header.Get("Content-Type")))
	// JSON puts the replacement character in the place of such bytes.
	if err == nil && !utf8.ValidString(value) && (strings.Contains(outgoing.body, `\ufffd`) || strings.Contains(outgoing.body, "\ufffd")) {
		err = errors.New("the value holds bytes that are not UTF-8, which JSON would change; encode it with b64enc")
	}
	if err != nil {
		return request{}, fmt.Errorf("%s.body: %w", settingsPath, err)
	}
	return outgoing, nil
}

// write is Client.Send, but notices a redirect that has turned the write into a GET, whose success would mean nothing.
func (s *store) write(ctx context.Context, method string, outgoing request) error {
	sent, err := http.NewRequestWithContext(storehttp.AsWrite(ctx), method, outgoing.url, strings.NewReader(outgoing.body))
	if err != nil {
		return errNotURL
	}
	sent.Header = outgoing.header
	response, err := s.client.Do(sent)
	if err != nil {
		return storehttp.Cause(err)
	}
	defer response.Body.Close()
	for last := response.Request; last != nil && last.Response != nil; last = last.Response.Request {
		// A 303 says that the write is done.
		if redirect := last.Response; last.Method != redirect.Request.Method && redirect.StatusCode != http.StatusSeeOther {
			return fmt.Errorf("the server answered %d, a redirect that drops the write; use the URL that it leads to", redirect.StatusCode)
		}
	}
	if response.StatusCode/100 != 2 {
		return storehttp.StatusError{Code: response.StatusCode}.Err()
	}
	return nil
}
