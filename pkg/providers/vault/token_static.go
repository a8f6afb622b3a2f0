package vault

import (
	"strings"
	"sync/atomic"

	"inlay.dev/inlay/pkg/providers"
)

// staticToken tells a dead token from a denied path, for a token that no login can replace.
type staticToken struct {
	// lookupDenied is the outcome of the last health check. It is no sign for a token that worksAnyway.
	lookupDenied, worksAnyway atomic.Bool
}

// judge notes the outcome of a request, and marks a denial that every request would get.
func (t *staticToken) judge(isLookup bool, err error) error {
	switch denied := isDenied(err); {
	case isLookup && (denied || err == nil):
		t.lookupDenied.Store(denied)
	case err == nil && t.lookupDenied.Load():
		t.worksAnyway.Store(true)
	case denied && (callsTokenInvalid(err) || t.lookupDenied.Load() && !t.worksAnyway.Load()):
		return providers.CredentialError{Cause: err}
	}
	return err
}

// callsTokenInvalid is never true of an older server's denial.
func callsTokenInvalid(denial error) bool { return strings.Contains(denial.Error(), "invalid token") }
