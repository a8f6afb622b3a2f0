package providers

import "context"

// Versioned is a whole secret at one version.
type Versioned struct {
	Content []byte
	// Version, as a Ref's, reads this content again. It is empty if the service gave none.
	Version string
	// Leased means that the service has made it for this one read.
	Leased bool
}

// Size is what a sync is charged for it.
func (v Versioned) Size() int { return len(v.Content) }

// ReadAt reads one secret at a version, or at its current one if that is empty.
type ReadAt func(version string) (Versioned, error)

// VersionLog notes the versions that a sync reads and, in a rollback, chooses them. It is safe for concurrent use.
type VersionLog interface {
	Read(key, requested string, read ReadAt) ([]byte, error)
}

type versionLogKey struct{}

// WithVersionLog has ReadVersioned go through log.
func WithVersionLog(ctx context.Context, log VersionLog) context.Context {
	return context.WithValue(ctx, versionLogKey{}, log)
}

// ReadVersioned is how a provider whose service keeps versions reads each secret, in a search too.
// Call it around Reads.Do, so that every sync which shares a read learns its version.
func ReadVersioned(ctx context.Context, key, requested string, read ReadAt) ([]byte, error) {
	if log, isSet := ctx.Value(versionLogKey{}).(VersionLog); isSet {
		return log.Read(key, requested, read)
	}
	secret, err := read(requested)
	return secret.Content, err
}
