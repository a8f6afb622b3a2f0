package values

import (
	"path"
	"regexp"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Match says how sure it is that a spec reads a key. A greater one is surer.
type Match int

// The matches.
const (
	NoMatch Match = iota
	// MayMatch is for a find that only the store can decide, as by tags.
	MayMatch
	Matches
)

// ReadsKey reports whether a spec reads a key of a store, by any spelling or through find. The store's kind must be set.
// Without the store's provider, keys are compared as they are written.
func ReadsKey(spec *v1.ExternalSecretSpec, store v1.SecretStoreRef, provider *v1.Provider, key string) Match {
	if provider == nil {
		provider = &v1.Provider{}
	}
	for _, entry := range spec.Data {
		if DataStore(spec, entry) == store && SameKey(provider, entry.RemoteRef.Key, key) {
			return Matches
		}
	}
	match := NoMatch
	for _, entry := range spec.DataFrom {
		switch own, usesStore := DataFromStore(spec, entry); {
		case !usesStore || own != store:
		case entry.Extract != nil && (SameKey(provider, entry.Extract.Key, key) || extractsAll(provider)):
			return Matches
		case entry.Find != nil:
			match = max(match, finds(provider, entry.Find, key))
		}
	}
	return match
}

// extractsAll reports whether an extract gives the whole store, whatever its key.
func extractsAll(provider *v1.Provider) bool {
	return provider.OnePasswordSDK != nil && provider.OnePasswordSDK.Environment != ""
}

// SameKey reports whether a key in a spec names the secret that key does, which may also be spelled as the store's own tools do.
func SameKey(provider *v1.Provider, written, key string) bool {
	if written == key {
		return true
	}
	name := fullName(provider, written)
	return name == fullName(provider, key) || provider.AWS != nil && name == key
}

// secretARN ends with six characters that Secrets Manager adds to the name.
var secretARN = regexp.MustCompile(`^arn:(?:[^:]*:){4}(?:secret:(.+?)(?:-[A-Za-z0-9]{6})?|parameter(/.+))$`)

// fullName is the same for all spellings of a key.
func fullName(provider *v1.Provider, key string) string {
	switch vault := vaultOf(provider); {
	case vault != nil:
		mount := strings.Trim(vault.Path, "/")
		if rest, repeats := strings.CutPrefix(key, mount+"/"); repeats && mount != "" {
			if key = rest; vault.Version != v1.VaultKVv1 {
				key = strings.TrimPrefix(key, "data/")
			}
		}
		return vaultPath(vault, key)
	case provider.AWS != nil:
		if parts := secretARN.FindStringSubmatch(key); parts != nil {
			return parts[1] + parts[2]
		}
		return provider.AWS.Prefix + key
	case provider.AzureKV != nil:
		// A certificate, its key and its secret have one name, and change together.
		parts := strings.Split(strings.ToLower(key), "/")
		return parts[min(1, len(parts)-1)]
	case provider.OnePasswordSDK != nil:
		item, _, _ := strings.Cut(key, "/")
		return item
	case provider.Infisical != nil && !strings.HasPrefix(key, "/"):
		return path.Join(provider.Infisical.SecretsScope.Folder(), key)
	}
	return key
}

func vaultOf(provider *v1.Provider) *v1.VaultProvider {
	if provider.OpenBao != nil {
		return provider.OpenBao.AsVault()
	}
	return provider.Vault
}

// vaultPath leaves out the segment that KV v2 puts after a mount, where keys start with theirs.
func vaultPath(vault *v1.VaultProvider, key string) string {
	if strings.Trim(vault.Path, "/") == "" && vault.Version != v1.VaultKVv1 {
		if mount, name, has := strings.Cut(key, "/data/"); has {
			key = mount + "/" + name
		} else {
			key = strings.Replace(key, "/metadata/", "/", 1)
		}
	}
	return strings.TrimPrefix(path.Join("/", key), "/")
}

func finds(provider *v1.Provider, find *v1.Find, key string) Match {
	folder := ""
	if find.Path != nil {
		folder = *find.Path
	}
	name := fullName(provider, key)
	switch vault := vaultOf(provider); {
	case vault != nil:
		root := vaultPath(vault, folder+"/")
		rest, isBelow := strings.CutPrefix(name, root+"/")
		switch {
		case root != "" && !isBelow, provider.OpenBao != nil && strings.Contains(rest, "/"):
			return NoMatch
		case find.Path != nil && provider.OpenBao == nil:
			rest = folder + "/" + rest
		}
		return findsName(find, "", rest)
	case provider.OnePassword != nil, provider.OnePasswordSDK != nil && provider.OnePasswordSDK.Environment == "":
		// The expression is for an item's fields.
		if folder == "" || len(find.Tags) > 0 {
			return MayMatch
		} else if folder == name {
			return Matches
		}
		return NoMatch
	case provider.Infisical != nil:
		return min(findsName(find, "", path.Base(name)), MayMatch)
	case provider.Kubernetes != nil && len(find.Tags) > 0:
		return MayMatch
	case provider.AWS != nil:
		return max(findsName(find, folder, name), findsName(find, folder, key))
	case provider.Kubernetes != nil, provider.Fake != nil:
		return findsName(find, "", key)
	case provider.AzureKV != nil:
		return findsName(find, "", path.Base(key))
	}
	return findsName(find, folder, name)
}

func findsName(find *v1.Find, prefix, name string) Match {
	if !strings.HasPrefix(name, prefix) {
		return NoMatch
	}
	if find.Name != nil {
		// An expression that does not compile reads nothing.
		if matches, _ := regexp.MatchString(find.Name.RegExp, name); !matches {
			return NoMatch
		}
	}
	if len(find.Tags) > 0 {
		return MayMatch
	}
	return Matches
}
