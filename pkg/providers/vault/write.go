package vault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// v1MarkKey is the key of the data under which a KV v1 secret has its mark, since that engine keeps no metadata.
const v1MarkKey = "custom_metadata"

var errMarkKey = errors.New("a KV v1 secret has its mark in the property " + v1MarkKey + ", which can hold nothing else")

// Locate implements providers.Writer.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	secret, err := s.engine.secret(to.Key, false)
	if err == nil && !secret.versioned && to.Property == v1MarkKey {
		err = errMarkKey
	}
	server := strings.TrimRight(s.secrets.Address(), "/")
	return providers.Address{Secret: strings.Join([]string{server, strings.Trim(s.secrets.Namespace(), "/"), secret.dataPath()}, " "), Part: to.Property}, err
}

// draft is a KV secret.
type draft struct {
	store  *store
	secret location
	state  providers.State
	// version is what check-and-set compares with. It is zero for a new secret.
	version int64
	// loaded and fields are nil for a secret with no live version. They lack the mark of KV v1.
	loaded, fields map[string]any
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	secret, err := s.engine.secret(to.Key, false)
	if err != nil {
		return nil, err
	}
	d := &draft{store: s, secret: secret, state: providers.State{CanMark: true}}
	body, err := s.do(ctx, request{path: secret.dataPath()})
	if _, isLoginFailure := errors.AsType[loginError](err); !isLoginFailure && isAbsent(err) {
		// The answer for a version that is deleted has its metadata.
		body, err = storehttp.StatusOf(err).Body, s.confirmEngine(ctx, secret)
	}
	if err != nil {
		return nil, err
	}
	data := gjson.GetBytes(body, "data")
	d.state.Exists = data.Exists()
	mark := data.Get(v1MarkKey)
	if secret.versioned && d.state.Exists {
		if d.version = data.Get("metadata.version").Int(); d.version == 0 {
			return nil, fmt.Errorf("the answer is not that of a KV v2 engine; check %s.version", s.field)
		}
		data, mark = data.Get("data"), data.Get("metadata.custom_metadata")
	}
	d.state.Marked = mark.Get(providers.MarkKey).Str == providers.MarkValue
	d.state.Properties = providers.NewPropertyList(mark.Get(providers.PropertiesKey).Str)
	if d.loaded = decodeObject(data.Raw); !secret.versioned && d.state.Marked {
		delete(d.loaded, v1MarkKey)
	}
	d.fields = maps.Clone(d.loaded)
	return d, nil
}

// decodeObject gives nil for any other text.
func decodeObject(text string) map[string]any {
	decoded, _ := providers.DecodeJSON([]byte(text))
	object, _ := decoded.(map[string]any)
	return object
}

// isExact is false for a value with a number that Vault would round, since it passes each through a float64.
func isExact(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return isExact(slices.Collect(maps.Values(value)))
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !isExact(item) })
	}
	_, isLong := value.(json.Number)
	return !isLong
}

// confirmEngine keeps a store that takes a v1 engine for a v2 one from writing under data/.
func (s *store) confirmEngine(ctx context.Context, secret location) error {
	if _, confirmed := s.confirmedMounts.Load(secret.mount); confirmed {
		return nil
	}
	err := s.confirmAbsence(ctx, secret, nil)
	if err == nil {
		s.confirmedMounts.Store(secret.mount, true)
	}
	return err
}

func (d *draft) State() providers.State { return d.state }

func (d *draft) Get(_ context.Context, part string) ([]byte, bool, error) {
	if part == "" {
		return providers.CompactJSON(d.fields), d.fields != nil, nil
	}
	value, found := d.fields[part]
	return providers.Text(value), found, nil
}

func (d *draft) Set(_ context.Context, part string, entry providers.Entry) error {
	text, err := entry.Text()
	if err != nil {
		return err
	}
	fields := map[string]any{}
	maps.Copy(fields, d.fields)
	if part == "" {
		whole, err := entry.ValueOver(providers.CompactJSON(d.fields))
		if fields = decodeObject(string(whole)); err != nil {
			return err
		}
	} else if stored, found := fields[part]; !found || string(providers.Text(stored)) != text {
		fields[part] = text
	}
	switch _, hasMarkKey := fields[v1MarkKey]; {
	case fields == nil:
		return fmt.Errorf("the key %q is not a JSON object, which a whole Vault secret must be; name a property for it", entry.SourceKey)
	case hasMarkKey && !d.secret.versioned:
		return errMarkKey
	case !isExact(fields) && !reflect.DeepEqual(fields, d.loaded):
		return errors.New("the secret has a number with so many digits that Vault would round it; make that a string")
	}
	d.fields = fields
	return nil
}

func (d *draft) Remove(part string) (bool, error) {
	delete(d.fields, part)
	return len(d.fields) == 0, nil
}

func (d *draft) Changed() bool {
	return !bytes.Equal(providers.CompactJSON(d.fields), providers.CompactJSON(d.loaded))
}

// Save sets the mark last, so that it never lands on a secret that someone else has created meanwhile.
func (d *draft) Save(ctx context.Context) error {
	if !d.secret.versioned {
		if _, taken := d.fields[v1MarkKey]; taken {
			return errMarkKey
		}
		marked := maps.Clone(d.fields)
		marked[v1MarkKey] = providers.WithMark(d.state.Properties.Tags())
		return d.write(ctx, http.MethodPost, d.secret.dataPath(), marked)
	}
	if d.Changed() {
		type options struct {
			CAS int64 `json:"cas"`
		}
		err := d.write(ctx, http.MethodPost, d.secret.dataPath(), struct {
			Data    map[string]any `json:"data"`
			Options options        `json:"options"`
		}{d.fields, options{d.version}})
		if err != nil {
			return err
		}
	}
	if d.state.Marked && !d.state.Properties.Changed() {
		return nil
	}
	return d.mark(ctx)
}

// kvMetadata is what a write needs of a secret's metadata.
type kvMetadata struct {
	Custom  map[string]string `json:"custom_metadata"`
	Created string            `json:"created_time,omitempty"`
}

func (d *draft) metadata(ctx context.Context) (metadata kvMetadata, _ error) {
	data, err := d.store.readAlone(ctx, read{path: d.secret.metadataPath()})
	if err == nil && json.Unmarshal(data.Data, &metadata) != nil {
		err = errUnreadable
	}
	return metadata, err
}

// mark sends the other metadata back, since PATCH needs a capability that policies for External Secrets Operator lack.
func (d *draft) mark(ctx context.Context) error {
	metadata, err := d.metadata(ctx)
	if err != nil {
		return err
	}
	custom := providers.WithMark(metadata.Custom, d.state.Properties.Tags())
	return d.write(ctx, http.MethodPost, d.secret.metadataPath(), kvMetadata{Custom: custom})
}

func (d *draft) Delete(ctx context.Context) error {
	return d.write(ctx, http.MethodDelete, d.secret.metadataPath(), nil)
}

// Identity takes the time of creation, to the nanosecond, for the ID that Vault lacks.
func (d *draft) Identity(ctx context.Context) (string, error) {
	if !d.secret.versioned {
		return path.Base(d.secret.dataPath()), nil
	}
	metadata, err := d.metadata(ctx)
	return metadata.Created, err
}

func (d *draft) write(ctx context.Context, method, path string, body any) error {
	_, err := d.store.do(ctx, request{method: method, path: path, body: body, changes: true})
	status := storehttp.StatusOf(err)
	switch _, isLoginFailure := errors.AsType[loginError](err); {
	case isLoginFailure || status.Code == 0:
		return err
	case strings.Contains(status.Message, "check-and-set parameter did not match"):
		return providers.ErrConflict
	}
	return fmt.Errorf("%s: %w", path, err)
}
