package stores

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/providers"
)

var errRevoked = providers.CredentialError{Cause: errors.New("revoked")}

func TestARefusedCredentialCostsFewReads(t *testing.T) {
	var held pause
	sent, start := 0, time.Now()
	for now, i := start, 0; now.Sub(start) < time.Hour; now, i = now.Add(100*time.Millisecond), i+1 {
		key := fmt.Sprint("key-", i%1000)
		if err := held.admit(key, now); err == nil {
			sent++
			held.record(key, fmt.Errorf("%s: %w", key, errRevoked), now)
		} else {
			require.EqualError(t, err, "revoked", "it names no other user's key")
		}
	}
	assert.InDelta(t, 65, sent, 5, "about one a minute")

	assert.False(t, held.record("key-1", errors.New("timeout"), start))
	assert.True(t, held.record("key-1", providers.ErrNotFound, start), "any answer shows that the credential works")
	assert.NoError(t, held.admit("key-2", start))
}

func TestOneRefusedKeyPausesNoOther(t *testing.T) {
	var held pause
	now := time.Now()
	held.record("odd", errRevoked, now)
	held.record("odd", errRevoked, now)
	require.Error(t, held.admit("odd", now))
	assert.NoError(t, held.admit("other", now))
}

func TestOtherFailuresPauseNothing(t *testing.T) {
	var held pause
	now := time.Now()
	held.record("a", errors.New("permission denied"), now)
	held.record("b", errors.New("permission denied"), now)
	assert.NoError(t, held.admit("a", now))
}
