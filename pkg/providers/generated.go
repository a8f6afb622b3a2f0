package providers

import (
	"context"
	"time"
)

// Generated is the output of one run of a generator.
type Generated struct {
	Data map[string][]byte
	// Lifetime, if set, is how long the values stay valid.
	Lifetime time.Duration
	// Revoke, if set, makes the values invalid. It is called for values that reached no one.
	Revoke func(context.Context) error
}
