package sops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/pgp"
	"github.com/getsops/sops/v3/shamir"

	"inlay.dev/inlay/internal/remote/storehttp"
)

const (
	dataKeySize = 32
	// maxDataKeyRead bounds what is read of a data key, which PGP may have compressed.
	maxDataKeyRead = 1 << 10
	maxMasterKeys  = 256
	// serviceTimeout leaves time for a file's next key when one service does not answer.
	serviceTimeout = 20 * time.Second
	// An error becomes a condition's message, and the file decides how many keys it names and how long their names are.
	maxFailuresShown = 8
	maxPartShown     = 300
)

// masterKey is one of the keys that a file's data key, or a group's share of it, was encrypted for.
type masterKey struct {
	name string
	// entry is where the keys Secret would hold what opens it, and held says that it does, or that an account stands in.
	entry string
	held  bool
	// remote says that it takes a call to a service.
	remote bool
	// open uses the Secret if held is set, and otherwise the process's own identity.
	open func(context.Context) ([]byte, error)

	group int
}

func (k *Keyring) masterKey(key keys.MasterKey) masterKey {
	switch key := key.(type) {
	case *age.MasterKey:
		return k.ageKey(key)
	case *pgp.MasterKey:
		return k.pgpKey(key)
	case *hcvault.MasterKey:
		return k.vaultKey(key)
	case *kms.MasterKey:
		return k.awsKey(key)
	case *gcpkms.MasterKey:
		return k.gcpKey(key)
	case *azkv.MasterKey:
		return k.azureKey(key)
	default:
		return masterKey{name: key.TypeToIdentifier() + " key", held: true, open: func(context.Context) ([]byte, error) {
			return nil, errors.New("this kind of key is not supported")
		}}
	}
}

// cost puts the Secret's keys before the process's, and of each those that need no network first.
func (m masterKey) cost() int {
	cost := 0
	if !m.held {
		cost += 2
	}
	if m.remote {
		cost++
	}
	return cost
}

// dataKey opens one master key in each of as many key groups as the file needs.
func (k *Keyring) dataKey(ctx context.Context, metadata sops.Metadata) ([]byte, error) {
	if metadata.MasterKeyCount() > maxMasterKeys {
		return nil, fmt.Errorf("is encrypted for more than the limit of %d keys", maxMasterKeys)
	}
	var candidates []masterKey
	for group, members := range metadata.KeyGroups {
		for _, key := range members {
			candidate := k.masterKey(key)
			candidate.group = group
			candidates = append(candidates, candidate)
		}
	}
	slices.SortStableFunc(candidates, func(a, b masterKey) int { return a.cost() - b.cost() })

	groups, needed := len(metadata.KeyGroups), 1
	if groups > 1 {
		needed = cmp.Or(metadata.ShamirThreshold, groups)
	}
	var shares [][]byte
	var outage error
	opened := make([]bool, groups)
	failures := make([][]string, groups)
	for _, candidate := range candidates {
		if opened[candidate.group] {
			continue
		}
		share, err := k.open(ctx, candidate)
		if err != nil {
			if ctx.Err() != nil {
				return nil, fmt.Errorf("cannot be decrypted: %s: %w", oneLine(candidate.name), context.Cause(ctx))
			}
			outage = cmp.Or(outage, storehttp.Outage(err))
			failures[candidate.group] = append(failures[candidate.group], oneLine(candidate.name)+": "+oneLine(err.Error()))
			continue
		}
		opened[candidate.group], failures[candidate.group] = true, nil
		if shares = append(shares, share); len(shares) == needed {
			return combine(shares)
		}
	}

	causes := slices.Concat(failures...)
	if more := len(causes) - maxFailuresShown; more > 0 {
		causes = append(causes[:maxFailuresShown], fmt.Sprintf("and %d more", more))
	}
	if groups > 1 {
		causes = slices.Insert(causes, 0, fmt.Sprintf("it needs %d of its %d key groups, and %d opened", needed, groups, len(shares)))
	}
	// The outage is wrapped unseen, so that a store backs off while a key service is down.
	return nil, fmt.Errorf("%w: %s%.0w", ErrNoKey, cmp.Or(strings.Join(causes, "; "), "it names no key"), cmp.Or(outage, ErrNoKey))
}

func (k *Keyring) open(ctx context.Context, key masterKey) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !key.held && !k.options.Ambient {
		return nil, fmt.Errorf("the keys Secret has no %s", key.entry)
	}
	if key.remote {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, serviceTimeout)
		defer cancel()
	}
	return key.open(ctx)
}

func combine(shares [][]byte) (dataKey []byte, err error) {
	if dataKey = shares[0]; len(shares) > 1 {
		dataKey, err = shamir.Combine(shares)
	}
	if err != nil || len(dataKey) != dataKeySize {
		return nil, errors.New("has a damaged data key")
	}
	return dataKey, nil
}

func oneLine(text string) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > maxPartShown {
		return string(line[:maxPartShown]) + "..."
	}
	return string(line)
}
