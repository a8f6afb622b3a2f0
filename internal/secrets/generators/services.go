package generators

import (
	"strings"
	"time"

	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/pkg/providers"
)

// Token is the result for values that work until a time. Where the service has given none, they last as long as usual.
func Token(values map[string]string, until time.Time, usual time.Duration) (providers.Generated, error) {
	made := providers.Generated{Data: map[string][]byte{}, Lifetime: usual}
	if !until.IsZero() {
		made.Lifetime = time.Until(until)
	}
	if made.Lifetime <= 0 {
		return providers.Generated{}, expiry.ErrEnded
	}
	for key, value := range values {
		made.Data[key] = []byte(value)
	}
	return made, nil
}

// RenameFields turns a store's field paths in the text of err into a generator's. It takes pairs of old and new, and keeps nil.
func RenameFields(err error, pairs ...string) error {
	if err == nil {
		return nil
	}
	return renamedError{strings.NewReplacer(pairs...).Replace(err.Error()), err}
}

type renamedError struct {
	text  string
	cause error
}

func (e renamedError) Error() string { return e.text }
func (e renamedError) Unwrap() error { return e.cause }
