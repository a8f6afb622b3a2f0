package replication

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
)

// readingLife is how long a source's content stays in memory, for its places to share.
const readingLife = 30 * time.Second

// errCacheBehind needs no retry: the change that the cache has yet to show wakes what it concerns.
var errCacheBehind = errors.New("the cache is behind the API server")

// shape stands for content, without holding it. It never leaves the process.
type shape struct {
	secretType corev1.SecretType
	immutable  bool
	data       [sha256.Size]byte
}

func shapeOf(content kube.Content) shape {
	hash := sha256.New()
	for _, part := range content.Parts() {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write(part)
	}
	return shape{secretType: content.Type, immutable: content.Immutable, data: [sha256.Size]byte(hash.Sum(nil))}
}

// canBecome reports whether the API server allows the change as an update.
func (s shape) canBecome(next shape) bool {
	return s == next || s.secretType == next.secretType && !s.immutable
}

// original is a source's content, of the very version whose annotations say where it may go.
type original struct {
	*candidate
	content kube.Content
	shape   shape
	keys    []string
	// withheld means that its type is not copied.
	withheld bool
}

// reading is one read of a source.
type reading struct {
	version string
	result  func() (*original, error)
}

func (r *reconciler) read(ctx context.Context, f *group, source *candidate) (*original, error) {
	// The group's next reconcile may wait behind hundreds of places, which must not be served from a list that has been taken back.
	if r.cluster.Version(ctx, within(f.name, source.Namespace)) != source.ResourceVersion {
		return nil, errCacheBehind
	}
	f.mutex.Lock()
	shared := f.readings[source.Namespace]
	if shared == nil || shared.version != source.ResourceVersion {
		shared = &reading{version: source.ResourceVersion, result: sync.OnceValues(func() (*original, error) { return r.readLive(ctx, f.name.Kind, source) })}
		f.readings[source.Namespace] = shared
		time.AfterFunc(readingLife, func() { f.dropReading(source) })
	}
	f.mutex.Unlock()

	read, err := shared.result()
	if err != nil && !errors.Is(err, errCacheBehind) {
		f.dropReading(source)
	}
	return read, err
}

func (f *group) dropReading(source *candidate) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if held := f.readings[source.Namespace]; held != nil && held.version == source.ResourceVersion {
		delete(f.readings, source.Namespace)
	}
}

func (r *reconciler) readLive(ctx context.Context, kind string, source *candidate) (*original, error) {
	live, err := r.cluster.KeyValues(kind, source.Namespace).Get(ctx, source.Name)
	if apierrors.IsNotFound(err) || err == nil && live.ResourceVersion != source.ResourceVersion {
		return nil, errCacheBehind
	}
	if err != nil {
		return nil, err
	}
	refusals := r.refusals(source, live.Type)
	r.warn(ctx, kind, nil, refusals)
	return &original{candidate: source, content: live.Content, shape: shapeOf(live.Content), keys: keysOf(live.Content), withheld: len(refusals) > 0}, nil
}

// refusals say why a Secret of a type is not copied.
func (r *reconciler) refusals(source *candidate, secretType corev1.SecretType) []warning {
	switch {
	case strings.HasPrefix(string(secretType), "inlay.dev/"):
		// Whoever can make a source could else choose the password that an ExternalSecret in another namespace takes for generated.
		return []warning{source.warning(reasonNotASource, "not copied: its type is Inlay's own")}
	case !r.options.TokenSecrets && (secretType == corev1.SecretTypeServiceAccountToken || secretType == corev1.SecretTypeBootstrapToken):
		return []warning{source.warning(reasonToken, "not copied: a %s is a credential of the cluster, and needs --replicate-token-secrets", secretType)}
	}
	return nil
}

// redacted takes out of an error the values of the object that the API server or its webhooks were looking at.
func redacted(err error, content kube.Content) error {
	if err == nil {
		return nil
	}
	values := map[string][]byte{}
	maps.Copy(values, content.Binary)
	for key, text := range content.Text {
		values[key] = []byte(text)
	}
	return redact.New(values).Error(err)
}
