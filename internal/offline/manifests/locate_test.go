package manifests_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/manifests"
)

func TestLocateFindsAFieldOrTheNearestAboveIt(t *testing.T) {
	const file = "spec: {}\n---\nkind: A\nspec:\n  list:\n    - a\n    - key: b\n      a.b: c\n"
	for field, want := range map[string]int{
		"": 3, "no such field": 3, "spec.list[0]": 6, `spec.list[1]["a.b"]: is wrong`: 8, "spec.list[1][a.b]": 8, "spec.list[2].key": 5, "spec.other": 4,
	} {
		assert.Equal(t, want, manifests.Locate([]byte(file), 3, field), field)
	}
}

func TestAFaultInTheStructureHasItsOwnLine(t *testing.T) {
	for _, rest := range []string{"  c: d\n e: f\n", "  c: [d]\n  - e\n", "  c: d\n  e: [f, g\n", "  c: d\n  e: {f: ${G}}\n", "  c: d\n  e: f: g\n"} {
		_, faults := manifests.Parse("f", []byte("---\nkind: A\nspec:\n  a: b\n"+rest))
		require.Len(t, faults, 1, rest)
		assert.ErrorContains(t, faults[0], "f:6: invalid YAML", rest)
	}
}
