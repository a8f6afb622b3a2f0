package staterules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/staterules"
)

func TestPaths(t *testing.T) {
	const object = `{a: {b: 1, my-key: 2, "example.com/c": 3, "it's]": 4, größe: 5, "0": 0}, list: [{v: 6, name: p}, {v: 7, name: q}, {v: 8}], grid: [[0, 9]]}`
	for path, want := range map[string]string{
		`a.b`: "1", `.a.b`: "1", `$.a.b`: "1", ` a.b `: "1", `['a']['b']`: "1", `a.["b"]`: "1",
		`a.my-key`: "2", `a[my-key]`: "2", `a.0`: "0", `list.1.v`: "7", `a.größe`: "5",
		`a["example.com/c"]`: "3", `a['example.com/c']`: "3", `a."example.com/c"`: "3", `a.'example.com/c'`: "3",
		`a["it's]"]`: "4", `a.'it\'s]'`: "4",
		`list[1].v`: "7", `list[-1].v`: "8", `grid[0][1]`: "9", `list[1:].v`: "78",
		`list[*].v`: "678", `a.*`: "012345", `$..v`: "678", `list[?(@.name == 'q')].v`: "7",
		`a.B`: "", `a.b.c`: "", `list[3].v`: "", `list.v`: "",
	} {
		reached := ""
		for value := range 10 {
			if judge(t, fmt.Sprintf("{field: %q, where: [$ne, %d]}", path, value), object).Outcome == staterules.Offends {
				reached += fmt.Sprint(value)
			}
		}
		assert.Equal(t, want, reached, path)
	}
}

func TestBadPaths(t *testing.T) {
	for _, path := range []string{
		"$", " ", "a.", "a...b", "a b", "a[", "a[]", "a[b.c]", "a[0]b", `a."b`, "{.a}", "metadata.labels.example.com/key", `a.b\.c`, strings.Repeat("a", 1025),
	} {
		_, err := compile(t, fmt.Sprintf("match: {field: %q, where: [$eq, 1]}", path))
		assert.ErrorContains(t, err, "spec.match.field: ", path)
	}
}
