package externalsecret

import (
	"context"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/notify"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// interestsRest merges the changes of many objects into one look at what is to be watched.
	interestsRest = 500 * time.Millisecond
	// interestsInterval keeps sessions from going idle, and interestsRetry follows a store that could not be opened.
	interestsInterval, interestsRetry = 30 * time.Minute, 30 * time.Second
)

// reviewInterests follows a change to an ExternalSecret, a store or its credentials. It costs nothing where no store can be watched.
func (r *reconciler) reviewInterests() {
	if r.hasWatchable.Load() {
		r.interestsChanged.send()
	}
}

// watchStores keeps a watch on each store that can have one. It goes by specs, so after a restart it waits for no read.
func (n *notifications) watchStores(ctx context.Context) {
	watches := stores.Watches{Pool: n.pool, Ended: n.reviewInterests, Changed: func(store v1.ObjectReference, key string) {
		n.add([]notify.Change{{Store: notify.Only(store), Key: key}}, nil)
	}}
	defer watches.Set(ctx, nil)
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-n.interestsChanged:
		}
		began := time.Now()
		interests, err := n.interests(ctx)
		rest := max(restFactor*time.Since(began), interestsRest)
		switch {
		case err != nil:
			n.interestsChanged.send()
		case watches.Set(ctx, interests):
			again = time.After(interestsInterval)
		default:
			again = time.After(interestsRetry)
		}
		providers.Pause(ctx, rest)
	}
}

func (r *reconciler) interests(ctx context.Context) (map[stores.Use]providers.Interest, error) {
	interests := map[stores.Use]providers.Interest{}
	return interests, r.forListeners(ctx, func(es *v1.ExternalSecret, used []*usedStore) {
		for _, store := range used {
			if use := (stores.Use{Store: store.ref, Namespace: es.Namespace}); store.canWatch {
				interests[use] = withReadsOf(interests[use], &es.Spec, store.named)
			}
		}
	})
}

func withReadsOf(interest providers.Interest, spec *v1.ExternalSecretSpec, store v1.SecretStoreRef) providers.Interest {
	for _, entry := range spec.Data {
		if values.DataStore(spec, entry) == store {
			interest.Keys = append(interest.Keys, entry.RemoteRef.Key)
		}
	}
	for _, entry := range spec.DataFrom {
		switch own, usesStore := values.DataFromStore(spec, entry); {
		case !usesStore || own != store:
		case entry.Extract != nil:
			interest.Keys = append(interest.Keys, entry.Extract.Key)
		case entry.Find != nil:
			interest.Search = true
		}
	}
	return interest
}
