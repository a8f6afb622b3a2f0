// Package expiry reads from a credential's own values when it ends. Generators use it for services that give no lease.
package expiry

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"inlay.dev/inlay/pkg/providers"
)

var (
	// endMembers hold a time, in RFC 3339 or since the Unix epoch.
	endMembers = []string{"expiration", "expiry", "expires_at", "expires_at_seconds", "expired_at", "expire_time", "expiration_time", "expires_on"}
	// countdownMembers hold the seconds that are left.
	countdownMembers = []string{"ttl", "token_ttl", "secret_id_ttl", "expires_in"}

	// ErrEnded refuses values that could only replace working ones.
	ErrEnded = errors.New("the answer says that its values have already ended; check the clocks of the service and the controller")
)

// Validity is when a credential works. From is zero if it does not say, and Until if it never ends.
type Validity struct{ From, Until time.Time }

// Of gives the earliest end that the values state as a time: in a member, a certificate or a JWT.
func Of(values map[string][]byte) (earliest Validity) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		found := OfCertificate(values[name])
		if found.Until.IsZero() {
			found = ofJWT(values[name])
		}
		if slices.Contains(endMembers, name) {
			found = Validity{Until: parseTime(string(values[name]))}
		}
		isBetter := earliest.Until.IsZero() || found.Until.Before(earliest.Until) || found.Until.Equal(earliest.Until) && earliest.From.IsZero()
		if !found.Until.IsZero() && isBetter {
			earliest = found
		}
	}
	return earliest
}

// parseTime gives zero for the ways to say "never", and for a number too small to be a date.
func parseTime(text string) time.Time {
	const earliestSeconds, earliestMilliseconds = 1e9, 1e12
	at, _ := time.Parse(time.RFC3339, text)
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && number >= earliestMilliseconds {
		at = time.UnixMilli(number)
	} else if err == nil {
		at = time.Unix(number, 0)
	}
	if at.Unix() < earliestSeconds {
		return time.Time{}
	}
	return at
}

// Describe shortens made.Lifetime to what the members of a service's answer state, and sets made.Identity. made.Rotates must be set before.
func Describe(made *providers.Generated, members map[string][]byte, now time.Time) error {
	shorten := func(left time.Duration) {
		if made.Rotates {
			// The service is late, and is asked again soon.
			left = max(left, time.Second)
		}
		if left > 0 && (made.Lifetime == 0 || left < made.Lifetime) {
			made.Lifetime = left
		}
	}
	until := Of(members).Until
	if !until.IsZero() {
		if !until.After(now) && !made.Rotates {
			return ErrEnded
		}
		shorten(until.Sub(now))
	}

	steady := maps.Clone(members)
	for _, name := range countdownMembers {
		left, err := strconv.ParseUint(string(members[name]), 10, 32)
		if err != nil {
			continue
		}
		shorten(time.Duration(left) * time.Second)
		// Without a fixed end to count towards, it may be a setting, whose change must arrive.
		if made.Rotates || !until.IsZero() {
			delete(steady, name)
		}
	}
	if len(steady) < len(members) || made.Rotates {
		// Bytes always encode.
		made.Identity, _ = json.Marshal(steady)
	}
	return nil
}
