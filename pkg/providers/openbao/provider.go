// Package openbao reads from OpenBao's KV engines. The vault package does the work, since the two have one API.
package openbao

import (
	"context"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/vault"
)

// Provider is the `openBao` provider.
var Provider = providers.Provider{Name: "openBao", Open: open}

const settingsPath = "spec.provider.openBao"

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.OpenBao.AsVault()
	client, err := vault.Variant{Field: settingsPath, Settings: settings, TokenVariable: "BAO_TOKEN", FlatFind: true}.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return store{Client: client, mount: settings.Path, versioned: settings.Version != v1.VaultKVv1}, nil
}

type store struct {
	providers.Client
	mount     string
	versioned bool
}

func (s store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	ref, err := s.inMount(ref)
	if err != nil {
		return nil, err
	}
	return s.Client.Get(ctx, ref)
}

func (s store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	ref, err := s.inMount(ref)
	if err != nil {
		return nil, err
	}
	return s.Client.Extract(ctx, ref)
}

func (s store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Name != nil && len(query.Tags) > 0 {
		return nil, errors.New("an openBao store finds by name or by tags, not by both")
	}
	return s.Client.Find(ctx, query)
}

// inMount spells out the mount. The vault provider takes that off a key once, so a folder that has the mount's name stays a folder.
func (s store) inMount(ref providers.Ref) (providers.Ref, error) {
	switch {
	case s.versioned:
		ref.Key = s.mount + "/data/" + ref.Key
	case ref.Version != "":
		return ref, fmt.Errorf("%s.version: a KV v1 engine keeps no versions; remove version from the reference", settingsPath)
	default:
		ref.Key = s.mount + "/" + ref.Key
	}
	return ref, nil
}
