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
	assert.InDelta(t, 130, sent, 10, "about two a minute")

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

// paused has been refused for the keys a and b.
func paused(now time.Time) *pause {
	held := &pause{}
	held.record("a", errRevoked, now)
	held.record("b", errRevoked, now)
	return held
}

func TestKeysThatAlwaysFailDoNotKeepAPauseUp(t *testing.T) {
	for name, test := range map[string]struct {
		failure error
		working string
	}{
		"refused, before an untried key":   {errRevoked, "c"},
		"forbidden, before an untried key": {errors.New("permission denied"), "c"},
		"forbidden, before a refused key":  {errors.New("permission denied"), "b"},
	} {
		now := time.Now()
		held, admitted := paused(now), false
		// Retries keep their order, and a read is still under way when the next is asked for.
		for round := 0; round < 3 && !admitted; round++ {
			now = now.Add(5 * time.Minute)
			var sent []string
			for _, key := range []string{"a", "x"} {
				if held.admit(key, now) == nil {
					sent = append(sent, key)
				}
			}
			admitted = held.admit(test.working, now) == nil
			for _, key := range sent {
				held.record(key, test.failure, now)
			}
		}
		assert.True(t, admitted, name)
	}
}

func TestAHealthCheckThatReadsContradictEndsOnePause(t *testing.T) {
	now := time.Now()
	held := paused(now)
	refuse := func() {
		held.record("a", errRevoked, now)
		held.record("b", errRevoked, now)
	}
	require.True(t, held.recordCheck(nil))
	require.NoError(t, held.admit("a", now))

	refuse()
	require.False(t, held.recordCheck(nil))
	require.Error(t, held.admit("c", now))

	held.recordCheck(errRevoked)
	require.True(t, held.recordCheck(nil), "one that saw the refusal can tell")

	held.record("a", nil, now)
	refuse()
	assert.True(t, held.recordCheck(nil), "and so can one that a read bore out")
}
