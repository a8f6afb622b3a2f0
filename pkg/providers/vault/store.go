package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// store reads the secrets of a KV engine.
type store struct {
	*session
	engine engine
	reads  providers.Reads[read, json.RawMessage]
	// documents are shared once they are parsed, since each property asks for the whole.
	documents providers.Reads[read, providers.Versioned]
	// confirmedMounts are those that a push has found to be of the store's version.
	confirmedMounts sync.Map
	flatFind        bool
}

// read is what one request asks for.
type read struct {
	path, version string
	list          bool
}

// Get implements providers.Reader.
func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	secret, err := s.engine.secret(ref.Key, ref.Metadata)
	if err != nil {
		return nil, err
	}
	var document []byte
	if ref.Metadata {
		var metadata map[string]string
		if metadata, err = s.metadata(ctx, secret); err == nil {
			document, err = json.Marshal(metadata)
		}
	} else {
		document, err = s.document(ctx, entry{secret, ref.Key}, ref.Version)
	}
	if errors.Is(err, providers.ErrNotFound) {
		if ref.Metadata {
			err = fmt.Errorf("%s: %w", secret.metadataPath(), providers.ErrNoMetadata)
		}
		return nil, s.confirmAbsence(ctx, secret, err)
	}
	if err != nil || ref.Property == "" {
		return document, err
	}
	return property(document, ref.Property)
}

// Extract implements providers.Reader.
func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	document, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.SplitCompact(document)
}

// document gives a secret as a JSON object.
func (s *store) document(ctx context.Context, secret entry, requested string) ([]byte, error) {
	return providers.ReadVersioned(ctx, secret.key, requested, func(version string) (providers.Versioned, error) {
		what := read{path: secret.dataPath(), version: version}
		return s.documents.Do(ctx, what, func(ctx context.Context) (providers.Versioned, error) {
			return s.readDocument(ctx, what, secret.versioned)
		})
	})
}

func (s *store) readDocument(ctx context.Context, what read, isVersioned bool) (document providers.Versioned, _ error) {
	whole, err := s.readAlone(ctx, what)
	if err != nil {
		return document, err
	}
	data := whole.Data
	document.Leased = whole.LeaseID != ""
	if isVersioned {
		var answer struct {
			Data     json.RawMessage
			Metadata struct{ Version json.Number }
		}
		if json.Unmarshal(data, &answer) != nil || answer.Data == nil {
			return document, fmt.Errorf("%s: the answer is not that of a KV v2 engine; check %s.version", what.path, s.field)
		}
		data, document.Version = answer.Data, answer.Metadata.Version.String()
	}
	document.Content, err = normalize(data)
	return document, err
}

func (s *store) metadata(ctx context.Context, secret location) (map[string]string, error) {
	if !secret.versioned {
		return nil, fmt.Errorf("%s.version: a KV v1 engine keeps no metadata or tags", s.field)
	}
	data, err := s.read(ctx, read{path: secret.metadataPath()})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Custom             map[string]string `json:"custom_metadata"`
		CreatedTime        string            `json:"created_time"`
		CurrentVersion     json.Number       `json:"current_version"`
		DeleteVersionAfter string            `json:"delete_version_after"`
	}
	if json.Unmarshal(data, &answer) != nil {
		return nil, errUnreadable
	}
	metadata := map[string]string{
		"created_time":         answer.CreatedTime,
		"current_version":      answer.CurrentVersion.String(),
		"delete_version_after": answer.DeleteVersionAfter,
	}
	maps.Copy(metadata, answer.Custom)
	return metadata, nil
}

// confirmAbsence gives notFound, unless the store takes a v1 engine for a v2 one, in which every secret would seem to be gone.
func (s *store) confirmAbsence(ctx context.Context, missing location, notFound error) error {
	if !missing.versioned {
		return notFound
	}
	// Any token with a right inside the mount may ask this. A proxy may not pass it on, so a refusal decides nothing.
	data, err := s.read(ctx, read{path: "sys/internal/ui/mounts/" + missing.mount})
	if err != nil && !errors.Is(err, providers.ErrNotFound) && !isRejected(err) {
		return err
	}
	var mount struct {
		Type    string
		Options struct{ Version string }
	}
	if json.Unmarshal(data, &mount) == nil && mount.Type != "" && mount.Options.Version != "2" {
		return fmt.Errorf("%s.version: is v2, but %s is not a KV v2 engine", s.field, missing.mount)
	}
	return notFound
}

// read gives the `data` of Vault's answer.
func (s *store) read(ctx context.Context, what read) (json.RawMessage, error) {
	return s.reads.Do(ctx, what, func(ctx context.Context) (json.RawMessage, error) {
		answer, err := s.readAlone(ctx, what)
		return answer.Data, err
	})
}

type readAnswer struct {
	Data    json.RawMessage
	LeaseID string `json:"lease_id"`
}

func (s *store) readAlone(ctx context.Context, what read) (answer readAnswer, _ error) {
	query := url.Values{}
	if what.version != "" {
		query.Set("version", what.version)
	}
	if what.list {
		query.Set("list", "true")
	}
	body, err := s.do(ctx, request{path: what.path, query: query})
	switch _, isLoginFailure := errors.AsType[loginError](err); {
	case isLoginFailure:
		return answer, err
	case isAbsent(err):
		err = providers.ErrNotFound
	case err == nil && (json.Unmarshal(body, &answer) != nil || answer.Data == nil):
		err = errUnreadable
	}
	if storehttp.StatusOf(err).Code != 0 || errors.Is(err, providers.ErrNotFound) {
		err = fmt.Errorf("%s: %w", what.path, err)
	}
	return answer, err
}
