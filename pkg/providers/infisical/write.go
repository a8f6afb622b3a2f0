package infisical

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

var reference = regexp.MustCompile(`\$\{[^}]+\}`)

// Locate implements providers.Writer.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	at, err := s.locate(to.Key)
	switch {
	case err != nil:
		return providers.Address{}, fmt.Errorf("remoteKey: %w", err)
	case at.name != strings.TrimSpace(at.name):
		return providers.Address{}, errors.New("remoteKey: a name in Infisical has no white space at its ends")
	case len(to.Metadata) > 0:
		return providers.Address{}, errors.New("metadata: an infisical store takes none")
	}
	// The login chooses the organization, and a slug is unique only there.
	names := []string{s.api.Address, s.account, s.scope.OrganizationSlug, s.scope.ProjectSlug, s.scope.EnvironmentSlug, at.folder, at.name}
	return providers.Address{Secret: fmt.Sprintf("infisical %q", names), Part: to.Property}, nil
}

type draft struct {
	providers.TextDraft
	store  *store
	at     place
	id     string
	exists bool
}

// Load implements providers.Writer. It takes no import for the secret, and expands no reference, which a write would then replace.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	at, err := s.locate(to.Key)
	if err != nil {
		return nil, err
	}
	body, err := s.retrieve(ctx, at, false, false)
	if isMissing(err, "Secret") || isMissing(err, "Folder") {
		return &draft{store: s, at: at}, nil
	} else if err != nil {
		return nil, err
	}
	id, value, err := parseSecret(body)
	if err != nil {
		return nil, err
	}
	return &draft{TextDraft: providers.NewTextDraft(value, true), store: s, at: at, id: id, exists: true}, nil
}

func (d *draft) State() providers.State { return providers.State{Exists: d.exists} }

func (d *draft) Identity(context.Context) (string, error) { return d.id, nil }

func (d *draft) Set(ctx context.Context, part string, entry providers.Entry) error {
	text, err := entry.Text()
	if err != nil {
		return err
	}
	stored, found, _ := d.Get(ctx, part)
	if entry.SourceKey == "" {
		whole, err := entry.ValueOver(stored)
		if err != nil || bytes.Equal(whole, stored) {
			return err
		}
		// For this store alone, External Secrets Operator escapes <, > and &.
		var escaped bytes.Buffer
		json.HTMLEscape(&escaped, whole)
		text = escaped.String()
		entry.SourceKey, entry.Source.Data = "all", map[string][]byte{"all": escaped.Bytes()}
	}
	switch {
	case found && string(stored) == text:
		return nil
	case part == "" && text != asStored(text):
		return errors.New("the value has white space at its ends, of which Infisical keeps only one last line break; trim or encode it in a template")
	case d.store.expands && reference.MatchString(text):
		return errors.New("the value holds ${…}, which Infisical would replace with another secret; encode it in a template, or turn off expandSecretReferences")
	}
	return d.TextDraft.Set(ctx, part, entry)
}

// asStored is what Infisical makes of a value. JavaScript's white space has the byte order mark, and lacks U+0085.
func asStored(text string) string {
	trimmed := strings.TrimFunc(text, func(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) })
	if strings.HasSuffix(text, "\n") {
		return trimmed + "\n"
	}
	return trimmed
}

// edit names no comment or tags, so they stay.
type edit struct {
	Project     string  `json:"workspaceId"`
	Environment string  `json:"environment"`
	Folder      string  `json:"secretPath"`
	Type        string  `json:"type"`
	Value       *string `json:"secretValue,omitempty"`
	// AsItIs keeps Infisical's exports from quoting a value of several lines.
	AsItIs bool `json:"skipMultilineEncoding,omitempty"`
}

func (d *draft) Save(ctx context.Context) error {
	value := string(d.Bytes())
	switch {
	case !d.Changed():
		return nil
	case d.exists:
		return d.apply(ctx, http.MethodPatch, edit{Value: &value}, value)
	}
	err := d.apply(ctx, http.MethodPost, edit{Value: &value, AsItIs: true}, value)
	if status := storehttp.StatusOf(err); status.Code == http.StatusBadRequest && strings.Contains(status.Message, "already exist") {
		return providers.ErrConflict
	}
	return err
}

func (d *draft) Delete(ctx context.Context) error {
	if err := d.apply(ctx, http.MethodDelete, edit{}); !isMissing(err, "Secret") {
		return err
	}
	return nil
}

func (d *draft) apply(ctx context.Context, method string, change edit, private ...string) (err error) {
	if change.Project, err = d.store.projectID(ctx); err != nil {
		return err
	}
	change.Environment, change.Folder, change.Type = d.store.scope.EnvironmentSlug, d.at.folder, "shared"
	body, err := d.store.api.Do(ctx, bearer.Request{Method: method, Path: secretsPath + "/" + url.PathEscape(d.at.name), Body: change, Private: private, Changes: true})
	var answer struct{ Secret, Approval *struct{} }
	switch {
	case err != nil:
		return err
	case json.Unmarshal(body, &answer) == nil && answer.Secret != nil:
		return nil
	case answer.Approval != nil:
		return errors.New("the change waits for approval in Infisical, and is not made yet")
	}
	return errUnreadable
}

// projectID is asked for each write, since writes are rare and a slug can pass to another project. Older servers have only the second route.
func (s *store) projectID(ctx context.Context) (string, error) {
	slug := url.PathEscape(s.scope.ProjectSlug)
	body, err := s.api.Do(ctx, bearer.Request{Path: "/v1/projects/slug/" + slug})
	if storehttp.StatusOf(err).Code == http.StatusNotFound {
		body, err = s.api.Do(ctx, bearer.Request{Path: "/v1/workspace/slug/" + slug})
	}
	var project struct{ ID string }
	if err == nil && (json.Unmarshal(body, &project) != nil || project.ID == "") {
		err = errUnreadable
	}
	if err != nil {
		return "", fmt.Errorf("%s.secretsScope.projectSlug: %w", settingsPath, err)
	}
	return project.ID, nil
}
