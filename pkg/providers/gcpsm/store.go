package gcpsm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/protobuf/proto"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the answer is not one of Secret Manager's")

var errKey = errors.New("a key is the secret's name alone, in letters, digits, dashes and underscores")

type store struct {
	settings    *v1.GCPSMProvider
	service     *secretmanager.Client
	identity    *gcpauth.Identity
	project     *project
	connections *http.Client
	account     string

	documents providers.Reads[providers.Ref, providers.Versioned]
	listings  providers.Reads[struct{}, []listed]
}

func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	document, err := s.document(ctx, ref)
	if err == nil && ref.Property != "" {
		document, err = pick(document, ref)
	}
	if err != nil {
		return nil, fmt.Errorf("secret %q: %w", ref.Key, err)
	}
	return document, nil
}

func (s *store) document(ctx context.Context, ref providers.Ref) ([]byte, error) {
	shared := func(version string) (providers.Versioned, error) {
		whole := providers.Ref{Key: ref.Key, Version: version, Metadata: ref.Metadata}
		return s.documents.Do(ctx, whole, func(ctx context.Context) (providers.Versioned, error) { return s.read(ctx, whole) })
	}
	if ref.Metadata {
		metadata, err := shared(ref.Version)
		return metadata.Content, err
	}
	return providers.ReadVersioned(ctx, ref.Key, ref.Version, shared)
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	document, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	members, err := providers.Split(document)
	if err != nil {
		return nil, fmt.Errorf("secret %q: %w", ref.Key, err)
	}
	return members, nil
}

// Check only logs in: a role on single secrets allows no request that would tell more.
func (s *store) Check(ctx context.Context) error {
	if _, err := s.identity.Token(ctx); err != nil {
		return err
	}
	_, err := s.project.id(ctx)
	return err
}

func (s *store) Close(context.Context) error {
	// The SDK's Close would only clear a field that a shared read may still use.
	s.connections.CloseIdleConnections()
	return nil
}

// parent is the resource name of the project, or of its location.
func (s *store) parent(ctx context.Context) (string, error) {
	id, err := s.project.id(ctx)
	if s.settings.Location != "" {
		id += "/locations/" + s.settings.Location
	}
	return "projects/" + id, err
}

func (s *store) read(ctx context.Context, ref providers.Ref) (document providers.Versioned, _ error) {
	if !secretID.MatchString(ref.Key) {
		return document, errKey
	}
	parent, err := s.parent(ctx)
	if err != nil {
		return document, err
	}
	name := parent + "/secrets/" + ref.Key
	if ref.Metadata {
		document.Content, err = s.metadata(ctx, name)
		return document, err
	}
	return s.value(ctx, name, ref.Version)
}

func (s *store) metadata(ctx context.Context, name string) ([]byte, error) {
	secret, err := s.service.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: name})
	if err != nil {
		return nil, missingOr(err)
	}
	return json.Marshal(map[string]map[string]string{"annotations": secret.GetAnnotations(), "labels": secret.GetLabels()})
}

func pick(document []byte, ref providers.Ref) ([]byte, error) {
	if !json.Valid(document) {
		return nil, fmt.Errorf("the value is not JSON, so it has no property %q", ref.Property)
	}
	property := ref.Property
	// The name of an annotation may hold dots.
	if group, name, nested := strings.Cut(property, "."); ref.Metadata && nested {
		document, _ = providers.Property(document, group)
		property = name
	}
	value, found := providers.Property(document, property)
	if !found {
		return nil, fmt.Errorf("has no property %q", ref.Property)
	}
	return value, nil
}

// missingOr tells a missing secret or version from a missing project or location, which has the same status.
func missingOr(err error) error {
	if status := storehttp.StatusOf(err); status.Reason == "NOT_FOUND" && strings.HasPrefix(status.Message, "Secret ") {
		return providers.ErrNotFound
	}
	return cause(err)
}

func cause(err error) error {
	if errors.Is(err, proto.Error) {
		return errUnreadable
	}
	return storehttp.Cause(err)
}
