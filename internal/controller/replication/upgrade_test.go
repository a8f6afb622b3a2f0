package replication_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These are a source's metadata, and that of the copy which version 0.1.0 made of it. Clusters hold such copies, so they are never to be recorded again.
const (
	releasedSource = `metadata: {labels: {team: shop, kustomize.toolkit.fluxcd.io/name: apps}, annotations: {
		replizieren.dev/replicate: $TO, inlay.dev/replica-deletion: Delete, inlay.dev/rollout: "true", argocd.argoproj.io/tracking-id: app}}`
	releasedCopy = `metadata: {labels: {team: shop}, annotations: {
		inlay.dev/replica-annotations: "inlay.dev/replica-deletion,inlay.dev/rollout,replizieren.dev/replicate",
		inlay.dev/replica-deletion: Delete, inlay.dev/replica-in: $TO, inlay.dev/replica-labels: team, inlay.dev/replica-of: $FROM/$NAME,
		inlay.dev/rollout: "true", replizieren.dev/replicate: $TO}}`
)

func TestTheCopiesOfTheFirstReleaseStillCount(t *testing.T) {
	for kind, content := range map[string]string{
		"Secret":    "immutable: true, type: kubernetes.io/basic-auth, data: {password: czNjcmV0}, ",
		"ConfigMap": "data: {zone: example.com}, binaryData: {blob: AAEC/w==}, ",
	} {
		t.Run(kind, func(t *testing.T) {
			w := soleWorld(t, kind)
			names := strings.NewReplacer("$FROM", w.home, "$TO", w.a, "$NAME", w.name, "\n\t\t", " ")
			w.Create(w.in(w.home), content+names.Replace(releasedSource))
			copied := w.Create(w.in(w.a), content+names.Replace(releasedCopy))
			w.start()
			w.awaitCopies("current", 1)
			assert.Empty(t, w.changes())
			assert.Equal(t, copied, w.Get(w.in(w.a)))

			w.Patch(w.in(w.home), "metadata: {labels: {team: null}}")
			w.Eventually(func(t *assert.CollectT) { assert.Empty(t, w.Get(w.in(w.a)).GetLabels()) })
			w.Patch(w.in(w.home), annotated(to("false")))
			w.await("", w.a)
		})
	}
}
