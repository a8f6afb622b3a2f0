package push

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
)

// Listed gives the entries of a status, made to agree with syncedPushSecrets, which External Secrets Operator may have written since.
// Those that only it knows have no place yet.
func Listed(ps *pushv1.PushSecret) (entries []pushv1.Entry) {
	listed := ps.Status.SyncedPushSecrets
	for _, entry := range ps.Status.Entries {
		if IsOperators(&ps.Status) {
			entry.Fingerprint, entry.Members, entry.Inputs = "", nil, ""
		}
		if _, isListed := listed[string(entry.Store)][entry.Match.RemoteRef.String()]; isListed {
			entries = append(entries, entry)
		}
	}
	known := ListOf(entries)
	for _, store := range slices.Sorted(maps.Keys(listed)) {
		for _, name := range slices.Sorted(maps.Keys(listed[store])) {
			if _, isKnown := known[store][name]; !isKnown {
				entries = append(entries, fromOperator(ps, store, listed[store][name]))
			}
		}
	}
	return entries
}

// IsOperators reports whether External Secrets Operator has pushed since Inlay last did, so that Inlay's hashes are out of date.
func IsOperators(status *pushv1.PushSecretStatus) bool {
	return status.LastPush != nil && !status.LastPush.Time.Equal(status.RefreshTime)
}

// IsPushed reports whether the status is that of a successful push of this generation.
func IsPushed(ps *pushv1.PushSecret) bool {
	generation, _, _ := strings.Cut(ps.Status.SyncedResourceVersion, "-")
	return generation == strconv.FormatInt(ps.Generation, 10)
}

func fromOperator(ps *pushv1.PushSecret, store string, data pushv1.Data) pushv1.Entry {
	entry := pushv1.Entry{Store: pushv1.StoreKey(store), Data: data, State: pushv1.StateWritten, Created: true}
	if ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists {
		entry.State = pushv1.StateListed
	}
	if secret := ps.Spec.Selector.Secret; secret != nil && IsPushed(ps) {
		entry.Source = secret.Name
	}
	entry.Origin = Origin(ps, entry)
	return entry
}

// ListOf gives entries as status.syncedPushSecrets has them.
func ListOf(entries []pushv1.Entry) map[string]map[string]pushv1.Data {
	listed := map[string]map[string]pushv1.Data{}
	for _, entry := range entries {
		if listed[string(entry.Store)] == nil {
			listed[string(entry.Store)] = map[string]pushv1.Data{}
		}
		listed[string(entry.Store)][entry.Match.RemoteRef.String()] = entry.Data
	}
	return listed
}

// Origin is the same for two PushSecrets only if they push the same value, which no two runs of a generator give.
func Origin(ps *pushv1.PushSecret, entry pushv1.Entry) string {
	source := "Secret " + entry.Source
	if entry.Source == "" {
		source = ps.Name
	}
	var subsets []pushv1.KeyMatch
	for _, set := range ps.Spec.DataTo {
		if entry.Match.SecretKey == "" && set.Match != nil {
			subsets = append(subsets, *set.Match)
		}
	}
	template := (&pushv1.PushSecretSpec{Template: ps.Spec.Template}).WithDefaults().Template
	return lastsync.Hash(ps.Namespace, source, entry.Match.SecretKey, lastsync.HashOf(template), lastsync.HashOf(subsets))
}

// SharedError names another PushSecret that has an entry with another origin.
type SharedError string

func (e SharedError) Error() string {
	return "PushSecret " + string(e) + " pushes another source there; give each its own remote key, such as with {{ .namespace }}"
}
