package externalsecret_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/pkg/providers"
)

// stalledGenerator answers only once its sync has been cancelled, which leaves that sync with all that it needs to go on.
type stalledGenerator struct {
	password.Generator
	entered, left atomic.Bool
}

func (g *stalledGenerator) Generate(ctx context.Context, _ v1alpha1.GeneratorSpec, _ generators.Caller) (providers.Generated, error) {
	g.entered.Store(true)
	<-ctx.Done()
	g.left.Store(true)
	return providers.Generated{Data: map[string][]byte{"password": []byte("late")}}, nil
}

func TestASyncStopsWhenItsExternalSecretIsDeleted(t *testing.T) {
	t.Parallel()
	for name, finalizers := range map[string]string{"at once": "[]", "behind a finalizer": "[example.com/wait]"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stalled := &stalledGenerator{}
			w := newWorld(t, func(w *world) { w.options.Generators[0] = stalled })
			w.generator("Password", "db", "{}")
			w.apply(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app, finalizers: ` + finalizers + `},
				spec: {target: {creationPolicy: Orphan}, dataFrom: [` + from("Password", "db", false) + `]}}`)
			w.eventually(func(t *assert.CollectT) { assert.True(t, stalled.entered.Load()) })

			w.delete(secretsAPI, "ExternalSecret", "app")
			w.eventually(func(t *assert.CollectT) { assert.True(t, stalled.left.Load()) })
			w.settle(secret)
			assert.Nil(t, w.get(secret, "app"))
		})
	}
}

func TestASyncOverItsBudgetFailsAndLeavesItsStoreInService(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withoutRetries, func(w *world) { w.store.shared = &providers.Reads[string, []byte]{} })
	w.store.set("large", string(make([]byte, 65<<20)))
	w.declare("large", secret, "")
	w.awaitFailure("large", "spec.dataFrom[0]", "the sync exceeds the memory limit of its budget")
	w.settle(secret)
}
