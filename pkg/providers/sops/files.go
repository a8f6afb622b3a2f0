package sops

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"

	"inlay.dev/inlay/internal/remote/sops"
)

// plaintextLife bounds how long a store goes on reading a file after a key service has revoked its access.
const plaintextLife = time.Hour

// files decrypts each file once, and again when it has changed or its plaintext is old. A failure is not kept.
type files struct {
	keyring *sops.Keyring

	mutex  sync.Mutex
	byName map[string]*slot
}

// slot holds one version of a file.
type slot struct {
	digest [sha256.Size]byte
	// turn is a lock whose wait a context can end.
	turn      chan struct{}
	file      *file
	decrypted time.Time
}

func (f *files) decrypt(ctx context.Context, name string, encrypted []byte) (*file, error) {
	current := f.slot(name, sha256.Sum256(encrypted))
	select {
	case current.turn <- struct{}{}:
		defer func() { <-current.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("cannot be decrypted: %w", context.Cause(ctx))
	}

	if time.Since(current.decrypted) > plaintextLife {
		current.file = nil
		format := sops.FormatOf(name)
		document, err := f.keyring.Decrypt(ctx, encrypted, format)
		if err != nil {
			return nil, err
		}
		current.file, current.decrypted = newFile(document, format), time.Now()
	}
	return current.file, nil
}

func (f *files) slot(name string, digest [sha256.Size]byte) *slot {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if known := f.byName[name]; known == nil || known.digest != digest {
		if f.byName == nil {
			f.byName = map[string]*slot{}
		}
		f.byName[name] = &slot{digest: digest, turn: make(chan struct{}, 1)}
	}
	return f.byName[name]
}

// keep forgets the plaintext of every file that the source no longer has.
func (f *files) keep(present map[string][]byte) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	maps.DeleteFunc(f.byName, func(name string, _ *slot) bool {
		_, found := present[name]
		return !found
	})
}
