package bitwarden

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	kjson "sigs.k8s.io/json"

	"inlay.dev/inlay/pkg/providers"
)

// The limits of Bitwarden's SDK, in characters.
const maxName, maxValue, maxNote = 500, 25_000, 7_000

// Locate implements providers.Writer. It ignores the property, as External Secrets Operator does.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	switch {
	case to.Key == "" || to.Key != strings.TrimSpace(to.Key) || utf8.RuneCountInString(to.Key) > maxName:
		return providers.Address{}, fmt.Errorf("remoteKey: a name in Bitwarden has 1 to %d characters, and no white space at its ends", maxName)
	case !uuid.MatchString(s.project):
		return providers.Address{}, fmt.Errorf("%s.projectID: must be a UUID", settingsPath)
	}
	_, err := noteOf(to.Metadata)
	return providers.Address{Secret: fmt.Sprintf("bitwarden %q", []string{s.api.header.Get("Warden-Api-Url"), s.organization, s.project, to.Key})}, err
}

// noteOf takes `note` alone, or in a PushSecretMetadata. It gives nil for none.
func noteOf(metadata json.RawMessage) (*string, error) {
	type settings struct {
		Note *string `json:"note"`
	}
	var given settings
	if unknown, err := kjson.UnmarshalStrict(metadata, &given); err != nil || len(unknown) > 0 {
		if given, err = providers.ParseMetadata[settings](metadata); err != nil {
			return nil, err
		}
	}
	if given.Note != nil && utf8.RuneCountInString(*given.Note) > maxNote {
		return nil, fmt.Errorf("metadata: note: is longer than Bitwarden's limit of %d characters", maxNote)
	}
	return given.Note, nil
}

type draft struct {
	providers.TextDraft
	store *store
	// loaded has no ID if the secret does not exist.
	loaded     secret
	name, note string
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	found, err := s.named(ctx, s.api.send, to.Key)
	if err != nil {
		return nil, err
	}
	text := providers.NewTextDraft([]byte(found.Value), found.ID != "")
	return &draft{TextDraft: text, store: s, loaded: found, name: cmp.Or(found.Key, to.Key), note: found.Note}, nil
}

func (d *draft) State() providers.State { return providers.State{Exists: d.loaded.ID != ""} }

func (d *draft) Identity(context.Context) (string, error) { return d.loaded.ID, nil }

func (d *draft) Changed() bool { return d.TextDraft.Changed() || d.note != d.loaded.Note }

func (d *draft) Set(ctx context.Context, part string, entry providers.Entry) error {
	text, textErr := entry.Text()
	note, err := noteOf(entry.Metadata)
	if err = cmp.Or(textErr, err); err != nil {
		return err
	}
	isStored := d.loaded.ID != "" && text == d.loaded.Value
	if !isStored && (text == "" || utf8.RuneCountInString(text) > maxValue) {
		return fmt.Errorf("a value in Bitwarden has 1 to %d characters", maxValue)
	}
	// The SDK trims notes.
	if note != nil && strings.TrimSpace(*note) != strings.TrimSpace(d.note) {
		d.note = strings.TrimSpace(*note)
	}
	return d.TextDraft.Set(ctx, part, entry)
}

func (d *draft) Save(ctx context.Context) error {
	if !d.Changed() {
		return nil
	}
	method := http.MethodPut
	if d.loaded.ID == "" {
		method = http.MethodPost
	}
	_, err := sender(d.store.api.send).one(ctx, newCall(method, "/secret", struct {
		ID           string   `json:"id,omitempty"`
		Key          string   `json:"key"`
		Value        string   `json:"value"`
		Note         string   `json:"note"`
		Organization string   `json:"organizationId"`
		Projects     []string `json:"projectIds"`
	}{d.loaded.ID, d.name, string(d.Bytes()), d.note, d.store.organization, []string{d.store.project}}))
	return err
}

func (d *draft) Delete(ctx context.Context) error {
	body, err := d.store.api.send(ctx, newCall(http.MethodDelete, "/secret", map[string][]string{"ids": {d.loaded.ID}}))
	var answer struct{ Data []struct{ Error string } }
	switch {
	case err != nil:
	case json.Unmarshal(body, &answer) != nil || len(answer.Data) != 1:
		err = errUnreadable
	case answer.Data[0].Error != "":
		err = errors.New("the secret was not deleted; the machine account needs to write in its project")
	default:
		return nil
	}
	if now, readErr := d.store.named(ctx, d.store.api.send, d.loaded.ID); readErr == nil && now.ID == "" {
		return nil
	}
	return err
}
