package providers

import (
	"context"
	"time"
)

// Generated is the output of one run of a generator.
type Generated struct {
	Data map[string][]byte
	// Lifetime, if set, is how long the values stay valid: by a lease, or by what they state themselves. They are replaced before that.
	Lifetime time.Duration
	// Rotates means that the service gives these same values until their Lifetime is over, so they are asked for again just after it.
	Rotates bool
	// Identity is set if Data has members that only count down. Runs with the same Identity gave the same credential, which is no change.
	// It is as secret as Data.
	Identity []byte
	// Revoke, if set, makes the values invalid. It is called for values that reached no one.
	Revoke func(context.Context) error
}
