package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

var userInfo = regexp.MustCompile(`//[^/?#]*@`)

// Locate implements providers.Writer. The address has the URL's template, since the rendered one may hold a credential or the value.
func (s *store) Locate(to providers.Destination) (_ providers.Address, err error) {
	switch {
	case to.Key == "":
		err = errors.New("the remote key is empty")
	case s.settings.Body != "" && (to.Key == remoteKeyName || to.Key == secretKeyName):
		err = fmt.Errorf("the body cannot find the value under .%s.%s, which is taken; choose another remote key", refGroup, to.Key)
	}
	secret := fmt.Sprintf("%s %s %q %q", s.account, s.origin.Host, userInfo.ReplaceAllString(s.settings.URL, "//"), to.Key)
	sources := slices.AppendSeq([]string{s.settings.URL, s.settings.Body}, maps.Values(s.settings.Headers))
	if strings.Contains(strings.Join(sources, " "), secretKeyName) {
		// The service may keep a value for each key of the source.
		secret += " " + to.SourceKey
	}
	return providers.Address{Secret: secret}, err
}

// draft is a value that is sent whole.
type draft struct {
	store *store
	to    providers.Destination
	// outgoing is nil before Set.
	outgoing *request
	value    []byte
}

// Load implements providers.Writer.
func (s *store) Load(_ context.Context, to providers.Destination) (providers.Draft, error) {
	return &draft{store: s, to: to}, nil
}

func (d *draft) State() providers.State { return providers.State{WriteOnly: true} }

func (d *draft) Identity(context.Context) (string, error) { return d.to.Key, nil }

func (d *draft) Changed() bool { return d.outgoing != nil }

func (d *draft) Remove(string) (bool, error) {
	return false, errors.New("a webhook's secret has no properties")
}

func (d *draft) Get(ctx context.Context, _ string) ([]byte, bool, error) {
	if d.outgoing != nil {
		return d.value, true, nil
	}
	if d.store.settings.Method != "" {
		return nil, false, errors.New(settingsPath + ".method: serves reads and writes, so asking whether the secret exists could overwrite it; remove it, or use updatePolicy Replace")
	}
	question, err := d.store.newRequest(providers.Ref{Key: d.to.Key})
	if err != nil {
		// The templates are written for pushes alone.
		if question, err = d.store.pushTarget(d.to, ""); err != nil {
			return nil, false, err
		}
	}
	_, err = d.store.client.Send(ctx, http.MethodGet, question.url, question.header, question.body)
	return nil, err == nil, unlessAbsent(err)
}

func (d *draft) Set(_ context.Context, _ string, entry providers.Entry) error {
	value, err := entry.Value()
	if err != nil {
		return err
	}
	outgoing, err := d.store.pushRequest(entry.Destination, string(value))
	d.outgoing, d.value = &outgoing, value
	return err
}

func (d *draft) Save(ctx context.Context) error {
	if err := d.store.write(ctx, cmp.Or(d.store.settings.Method, http.MethodPost), *d.outgoing); err != nil {
		return fmt.Errorf("%s.url: %w", settingsPath, err)
	}
	return nil
}

func (d *draft) Delete(ctx context.Context) error {
	outgoing, err := d.store.pushTarget(d.to, "")
	if err != nil {
		return err
	}
	return unlessAbsent(d.store.write(ctx, http.MethodDelete, outgoing))
}

func unlessAbsent(err error) error {
	if err == nil || storehttp.StatusOf(err).Code == http.StatusNotFound {
		return nil
	}
	return fmt.Errorf("%s.url: %w", settingsPath, err)
}
