package doppler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

var (
	validName     = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	reservedNames = []string{"DOPPLER_PROJECT", "DOPPLER_ENVIRONMENT", "DOPPLER_CONFIG"}
	reference     = regexp.MustCompile(`\$\{[^}]+\}`)
)

// Locate implements providers.Writer. It ignores the property, as External Secrets Operator does.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	switch {
	case !validName.MatchString(to.Key):
		return providers.Address{}, errors.New("remoteKey: a name in Doppler has only capital letters, digits and underscores, and starts with no digit")
	case slices.Contains(reservedNames, to.Key):
		return providers.Address{}, errors.New("remoteKey: Doppler sets this secret itself")
	case len(to.Metadata) > 0:
		return providers.Address{}, errors.New("metadata: a doppler store takes none")
	}
	return providers.Address{Secret: fmt.Sprintf("doppler %q", []string{s.account, s.settings.Project, s.settings.Config, to.Key})}, nil
}

type draft struct {
	providers.TextDraft
	store *store
	name  string
	// loaded is nil for a secret that does not exist.
	loaded *string
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	raw, err := s.raw(ctx, to.Key)
	if err != nil {
		return nil, err
	}
	loaded := &draft{store: s, name: to.Key, loaded: raw}
	if raw != nil {
		loaded.TextDraft = providers.NewTextDraft([]byte(*raw), true)
	}
	return loaded, nil
}

// raw gives a value with its references as they are written. Only a listing tells a missing secret from a missing config.
func (s *store) raw(ctx context.Context, name string) (*string, error) {
	body, err := s.api.Do(ctx, bearer.Request{Path: secretsPath, Query: s.query(nil)})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Secrets map[string]struct{ Raw *string }
	}
	if json.Unmarshal(body, &answer) != nil || answer.Secrets == nil {
		return nil, errUnreadable
	}
	secret, exists := answer.Secrets[name]
	if exists && secret.Raw == nil {
		return nil, errors.New("the secret is restricted, and this token may not read it; use a service token or a service account")
	}
	return secret.Raw, nil
}

func (d *draft) State() providers.State { return providers.State{Exists: d.loaded != nil} }

func (d *draft) Identity(context.Context) (string, error) { return d.name, nil }

func (d *draft) Set(ctx context.Context, part string, entry providers.Entry) error {
	text, err := entry.Text()
	if err != nil {
		return err
	}
	if reference.MatchString(text) && (d.loaded == nil || *d.loaded != text) {
		return errors.New("the value holds ${…}, which Doppler would replace with another secret; encode it with b64enc in a template")
	}
	return d.TextDraft.Set(ctx, part, entry)
}

// change names the value that it replaces, and Doppler refuses it if that is no longer the secret's.
type change struct {
	Name          string  `json:"name"`
	OriginalName  *string `json:"originalName"`
	Value         *string `json:"value"`
	OriginalValue *string `json:"originalValue,omitempty"`
	ShouldDelete  bool    `json:"shouldDelete,omitempty"`
}

func (d *draft) Save(ctx context.Context) error {
	if !d.Changed() {
		return nil
	}
	return d.apply(ctx, change{Value: new(string(d.Bytes()))})
}

func (d *draft) Delete(ctx context.Context) error { return d.apply(ctx, change{ShouldDelete: true}) }

func (d *draft) apply(ctx context.Context, edit change) error {
	if edit.Name = d.name; d.loaded != nil {
		edit.OriginalName, edit.OriginalValue = &d.name, d.loaded
	}
	_, err := d.store.api.Do(ctx, bearer.Request{Method: http.MethodPost, Path: secretsPath, Changes: true, Body: struct {
		Project string   `json:"project,omitempty"`
		Config  string   `json:"config,omitempty"`
		Changes []change `json:"change_requests"`
	}{d.store.settings.Project, d.store.settings.Config, []change{edit}}})
	if status := storehttp.StatusOf(err); !isRefusedContent(status) && status.Code != http.StatusNotFound {
		return err
	}
	// Doppler documents no answer of its own for a conflict, so the secret tells.
	switch now, readErr := d.store.raw(ctx, d.name); {
	case readErr != nil:
		return err
	case now == nil && edit.ShouldDelete:
		return nil
	case (now == nil) != (d.loaded == nil) || now != nil && *now != *d.loaded:
		return providers.ErrConflict
	}
	return err
}
