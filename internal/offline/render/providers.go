package render

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
)

// errRemote means that a store is not read without Options.Fetch.
var errRemote = errors.New("is read only with --fetch")

// adapt makes providers fit for a laptop. With fetch they may use the user's identity, and without it they open no connection.
func adapt(all []providers.Provider, files *Files, options Options) []providers.Provider {
	adapted := slices.Clone(all)
	for i, provider := range all {
		adapted[i].Open = func(ctx context.Context, config providers.Config) (providers.Client, error) {
			switch settings := config.Spec.Provider; {
			case settings.SOPS != nil && needsGivenKeys(config, files, options.AgeKeys):
				config.Spec = config.Spec.DeepCopy()
				config.Spec.Provider.SOPS.KeysRef = &v1.SOPSSecretSelector{Name: givenKeysName, Namespace: givenKeysName}
				config.Credentials = givenKeys{config.Credentials, options.AgeKeys}
			case options.Fetch:
				config.Spec = withOwnIdentity(config, files)
			case settings.Fake != nil:
			case settings.SOPS != nil && canDecrypt(ctx, config, files):
				config.Credentials = localKeys{config.Credentials, locate(settings.SOPS.KeysRef.Reference(), config)}
			default:
				return nil, errRemote
			}
			return provider.Open(ctx, config)
		}
	}
	return adapted
}

// withOwnIdentity drops the credentials that only the cluster has, so that the provider falls back on the user's.
func withOwnIdentity(config providers.Config, files *Files) *v1.SecretStoreSpec {
	spec := config.Spec.DeepCopy()
	if sops := spec.Provider.SOPS; sops != nil && sops.KeysRef != nil && !files.readable(locate(sops.KeysRef.Reference(), config)) {
		sops.KeysRef = nil
	}
	if vault := spec.Provider.Vault; vault != nil && vault.Auth != nil && os.Getenv("VAULT_TOKEN") != "" {
		login := &v1.SecretStore{Spec: v1.SecretStoreSpec{Provider: v1.Provider{Vault: &v1.VaultProvider{Auth: vault.Auth}}}}
		needed := stores.Dependencies(login, config.Namespace)
		// A login that names no object uses the pod's own token.
		if len(needed) == 0 || slices.ContainsFunc(needed, func(ref v1.ObjectReference) bool { return ref.Kind == v1.ServiceAccountKind || !files.readable(ref) }) {
			vault.Auth = nil
		}
	}
	return spec
}

func locate(ref v1.ObjectReference, config providers.Config) v1.ObjectReference {
	if ref.Namespace == "" {
		ref.Namespace = config.Namespace
	}
	return ref
}

func (f *Files) readable(ref v1.ObjectReference) bool {
	if _, found := f.source(ref); found {
		return true
	}
	_, err := f.find(ref)
	return !errors.Is(err, ErrAbsent) && !errors.Is(err, ErrUnreadable)
}

// needsGivenKeys reports whether the files hold a SOPS store's source and not its keys, and the user gave some.
func needsGivenKeys(config providers.Config, files *Files, given map[string][]byte) bool {
	settings := config.Spec.Provider.SOPS
	return len(given) > 0 && (settings.KeysRef == nil || !files.readable(locate(settings.KeysRef.Reference(), config))) &&
		!slices.ContainsFunc(sopsSources(settings, config.Namespace), func(ref v1.ObjectReference) bool { return !files.readable(ref) })
}

// givenKeysName is no object's name.
const givenKeysName = "(your age keys)"

// givenKeys serves the user's age keys as a Secret.
type givenKeys struct {
	providers.Credentials
	keys map[string][]byte
}

func (g givenKeys) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	if ref.Name == givenKeysName {
		return providers.Object{Reference: ref, Data: g.keys}, nil
	}
	return g.Credentials.Object(ctx, ref)
}

// canDecrypt reports whether the files hold a SOPS store's source, and a key that needs no service.
func canDecrypt(ctx context.Context, config providers.Config, files *Files) bool {
	settings := config.Spec.Provider.SOPS
	needed := stores.Dependencies(&v1.SecretStore{Spec: *config.Spec}, config.Namespace)
	if settings.KeysRef == nil ||
		slices.ContainsFunc(needed, func(ref v1.ObjectReference) bool { return !files.readable(ref) }) {
		return false
	}
	keys, err := files.Object(ctx, locate(settings.KeysRef.Reference(), config))
	// The provider reports a Secret that is damaged.
	return err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(keys.Data)), isLocalKey)
}

func isLocalKey(name string) bool {
	return strings.HasSuffix(name, ".agekey") || strings.HasSuffix(name, ".asc")
}

// localKeys withholds every credential for a key service.
type localKeys struct {
	providers.Credentials
	keys v1.ObjectReference
}

func (localKeys) Ambient() error { return errors.New("your own keys are used only with --fetch") }

func (l localKeys) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	object, err := l.Credentials.Object(ctx, ref)
	if err == nil && object.Reference == l.keys {
		maps.DeleteFunc(object.Data, func(name string, _ []byte) bool { return !isLocalKey(name) && strings.HasPrefix(name, "sops.") })
	}
	return object, err
}
