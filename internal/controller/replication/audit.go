package replication

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"inlay.dev/inlay/internal/kube"
)

// The reasons of the Events on a copy. They are not on its source, which may be gone with its namespace.
const (
	reasonDeleted     = "ReplicaDeleted"
	reasonRecreated   = "ReplicaRecreated"
	reasonKeysRemoved = "ReplicaKeysRemoved"
)

const removalTimeout = 20 * time.Second

// uninterrupted is for a write that removes something. A shutdown must not come between it and its record.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
}

// audit records what was done to the copy that is present, and the keys that went with it.
func (v *placeRun) audit(ctx context.Context, reason, done string, removed []string) {
	message := fmt.Sprintf("copy of %s: %s", v.present.Annotations[sourceKey], done)
	if len(removed) > 0 {
		message += "; removed keys: " + strings.Join(removed, ", ")
	}
	v.cluster.Audit(ctx, kube.Subject(v.place.Kind, v.present), reason, message)
}

func keysOf(content kube.Content) []string {
	return sets.List(sets.KeySet(content.Binary).Union(sets.KeySet(content.Text)))
}

func removedKeys(before, after []string) []string {
	if slices.Equal(before, after) {
		return nil
	}
	return sets.List(sets.New(before...).Delete(after...))
}
