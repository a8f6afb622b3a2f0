package replication_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestCopiesConvergeAfterAnyHurriedChanges(t *testing.T) {
	const seeds, steps = 12, 8
	shared := parallelWorld(t, "Secret")
	places := []string{shared.a, shared.b}
	var checks []func(*assert.CollectT)
	for seed := range uint64(seeds) {
		w, random := shared.sibling(), rand.New(rand.NewPCG(seed, 0))
		value, listed := "first", places
		w.put(w.home, value, to(listed...), deleting)
		for step := range steps {
			copied := w.Parse(w.in(places[random.IntN(len(places))]), "")
			switch random.IntN(5) {
			case 0:
				listed = slices.DeleteFunc(slices.Clone(places), func(string) bool { return random.IntN(3) == 0 })
				w.Patch(w.in(w.home), annotated(to(listed...)))
			case 1:
				value = fmt.Sprint(step)
				w.Patch(w.in(w.home), w.data(value))
			case 2:
				w.Delete(w.in(w.home))
				w.Create(w.in(w.home), fmt.Sprintf("type: example.com/t%d, %s, %s", step, w.data(value), annotated(to(listed...), deleting)))
			case 3:
				require.NoError(t, client.IgnoreNotFound(w.Client.Delete(t.Context(), copied)))
			case 4:
				require.NoError(t, client.IgnoreNotFound(w.Client.Patch(t.Context(), copied, client.RawPatch(types.MergePatchType, []byte(`{"immutable": true}`)))))
			}
		}
		checks = append(checks, func(t *assert.CollectT) {
			for _, name := range places {
				if !slices.Contains(listed, name) {
					w.holds(t, "", name)
					continue
				}
				source, copied := w.Get(w.in(w.home)), w.Get(w.in(name))
				require.NotNil(t, copied, "seed %d", seed)
				source.Object["metadata"], copied.Object["metadata"] = nil, nil
				assert.Equal(t, source, copied, "seed %d", seed)
			}
		})
	}
	for _, check := range checks {
		shared.Eventually(check)
	}
}
