package azurekv

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azcertificates"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"github.com/tidwall/gjson"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

type store struct {
	secrets      *azsecrets.Client
	certificates *azcertificates.Client
	keys         *azkeys.Client
	connections  *http.Client
	host         string
	useAzureSDK  bool

	objects  providers.Reads[address, object]
	listings providers.Reads[struct{}, []listed]
}

func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	value, err := s.get(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("key %q: %w", ref.Key, err)
	}
	return value, nil
}

func (s *store) get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	at, err := parseAddress(ref)
	if err != nil {
		return nil, err
	}
	if ref.Metadata {
		read, err := s.shared(ctx, at)
		if err != nil {
			return nil, err
		}
		return s.metadata(read).get(ref.Property)
	}
	whole, err := providers.ReadVersioned(ctx, ref.Key, ref.Version, func(version string) (providers.Versioned, error) {
		read, err := s.shared(ctx, address{at.kind, at.name, version})
		return providers.Versioned{Content: read.value, Version: read.version}, err
	})
	if err != nil || ref.Property == "" || at.kind == certificateKind {
		return whole, err
	}
	value, found := pick(whole, ref.Property)
	if !found {
		return nil, fmt.Errorf("has no property %q", ref.Property)
	}
	return value, nil
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	values, err := s.extract(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("key %q: %w", ref.Key, err)
	}
	return values, nil
}

func (s *store) extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	at, err := parseAddress(ref)
	switch {
	case err != nil:
		return nil, err
	case at.kind != secretKind:
		return nil, errors.New("a certificate or a key cannot be extracted: read it under data")
	case ref.Metadata:
		read, err := s.shared(ctx, at)
		if err != nil {
			return nil, err
		}
		return s.metadata(read).extract(at.name, ref.Property)
	}
	document, err := s.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(document)
}

func (s *store) shared(ctx context.Context, at address) (object, error) {
	return s.objects.Do(ctx, at, func(ctx context.Context) (object, error) { return s.read(ctx, at) })
}

// pick tries the path before the key of that name, as External Secrets Operator does for this provider alone.
func pick(document []byte, property string) ([]byte, bool) {
	if nested := gjson.GetBytes(document, property); nested.Exists() {
		return providers.ResultText(nested), true
	}
	return providers.Property(document, property)
}

// Check asks for the first page of secrets. A role need not allow that, and its refusal still shows that the vault took the token.
func (s *store) Check(ctx context.Context) error {
	_, err := s.secrets.NewListSecretPropertiesPager(nil).NextPage(ctx)
	if err == nil {
		return nil
	}
	err = cause(err)
	if status := storehttp.StatusOf(err); status.Code == http.StatusForbidden && permissionCodes[status.Reason] {
		return nil
	}
	return err
}

// permissionCodes are the reasons for a 403 that hold for one operation. A firewall's, for one, holds for all.
var permissionCodes = map[string]bool{"ForbiddenByRbac": true, "ForbiddenByPolicy": true, "AccessDenied": true}

func (s *store) Close(context.Context) error {
	s.connections.CloseIdleConnections()
	return nil
}
