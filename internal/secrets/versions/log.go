// Package versions notes which version of each secret a sync reads, and makes a rollback read those of an earlier sync.
package versions

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// maxSize bounds the versions of one revision, in bytes of JSON. fieldsSize is what the names of a version's fields take.
	maxSize, fieldsSize = 8 << 10, 70
	fingerprintLength   = 6
)

// Log is the reads of one sync.
type Log struct {
	Key fingerprint.Key
	// Namespace keeps the statuses of two tenants from showing that they hold the same secret.
	Namespace string
	// Rollback, if set, is the revision whose versions are read.
	Rollback *v1.Revision

	mutex sync.Mutex
	read  map[secret]providers.Versioned
	// unversioned describes the first read that had no version.
	unversioned string
}

type secret struct{ store, key, requested string }

func secretOf(listed v1.SecretVersion) secret {
	return secret{listed.Store, listed.Key, listed.Requested}
}

// Versions lists what was read, and says why no rollback could come back to it, if none could.
func (l *Log) Versions() (versions []v1.SecretVersion, noRollback string) {
	for which, read := range l.read {
		versions = append(versions, v1.SecretVersion{Store: which.store, Key: which.key, Requested: which.requested, Version: read.Version})
	}
	slices.SortFunc(versions, func(a, b v1.SecretVersion) int {
		return cmp.Or(cmp.Compare(a.Store, b.Store), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Requested, b.Requested))
	})
	size := 0
	for i := range versions {
		listed := &versions[i]
		if listed.Version != "" {
			listed.Fingerprint = l.fingerprint(secretOf(*listed), l.read[secretOf(*listed)].Content)
		}
		if size += fieldsSize + len(listed.Store) + len(listed.Key) + len(listed.Requested) + len(listed.Version) + len(listed.Fingerprint); size > maxSize {
			return versions[:i], fmt.Sprintf("it read %d secrets, and the history has room for %d", len(versions), i)
		}
	}
	if len(versions) == 0 && l.unversioned == "" {
		return nil, "it read no secret, and a generated value has no earlier version"
	}
	return versions, l.unversioned
}

// CheckAllRead fails if a rollback has left out a secret of its revision, as a search does with one that has been deleted since.
func (l *Log) CheckAllRead() error {
	for _, listed := range l.Rollback.Versions {
		if _, wasRead := l.read[secretOf(listed)]; !wasRead && listed.Version != "" {
			return fmt.Errorf("%s: key %q is no longer found", listed.Store, listed.Key)
		}
	}
	return nil
}

func (l *Log) fingerprint(which secret, content []byte) string {
	return l.Key.Prefix() + hex.EncodeToString(l.Key.Sum([]byte(l.Namespace), []byte(which.key), content)[:fingerprintLength])
}

func (l *Log) note(which secret, read providers.Versioned) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.read == nil {
		l.read = map[secret]providers.Versioned{}
	}
	l.read[which] = read
}

// readPinned gives ErrNotFound only for a secret that was missing at the revision too, since a policy may act on that.
func (l *Log) readPinned(which secret, inSearch bool, read providers.ReadAt) (none providers.Versioned, _ error) {
	i := slices.IndexFunc(l.Rollback.Versions, func(listed v1.SecretVersion) bool { return secretOf(listed) == which })
	switch {
	case i < 0 && !inSearch:
		return none, errors.New("that revision did not read it; undo the edit of the spec first")
	case i < 0 || l.Rollback.Versions[i].Version == "":
		return none, providers.ErrNotFound
	}
	pinned := l.Rollback.Versions[i]
	found, err := read(pinned.Version)
	switch {
	case errors.Is(err, providers.ErrNotFound):
		return none, fmt.Errorf("version %s of %q is deleted or destroyed", pinned.Version, which.key)
	case err != nil:
		return none, fmt.Errorf("version %s: %w", pinned.Version, err)
	case !l.Key.Made(pinned.Fingerprint):
		return none, fmt.Errorf("version %s of %q cannot be verified, since the controller's fingerprint key has changed", pinned.Version, which.key)
	case l.fingerprint(which, found.Content) != pinned.Fingerprint:
		return none, fmt.Errorf("version %s of %q is not the one that was read then: the secret was made anew, or the store points elsewhere", pinned.Version, which.key)
	}
	return found, nil
}
