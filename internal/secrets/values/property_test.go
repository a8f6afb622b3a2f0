package values

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/template"
)

var errStoreOpened = errors.New("the store was opened")

func noStore(context.Context, v1.SecretStoreRef) (providers.Reader, error) {
	return nil, errStoreOpened
}

func TestACostlyPropertyReachesNoStore(t *testing.T) {
	for property, allowed := range map[string]bool{
		"":                            true,
		"hosts[0][1].name":            true,
		"me@group.example":            true,
		"[prod] user, old":            true,
		`users.#(name=="a")#.token|0`: true,
		"config.@fromstr.{user,pass}": true,
		"config|@tostr":               true,

		strings.Repeat("[@this,@this]|", 40) + "0":            false,
		"list.#( [@this,@this].[@this,@this])":                false,
		strings.Repeat("@tostr.", 40) + "@this":               false,
		"[" + strings.Repeat("@this,", 8) + "@this]":          false,
		`list.#.!"` + strings.Repeat("x", 900) + `"`:          false,
		`list.#.{"` + strings.Repeat("x", 900) + `":@this}`:   false,
		`@pretty:{"indent":"` + strings.Repeat(" ", 9) + `"}`: false,
		"a|@dig:@this":                   false,
		"{a:@group}":                     false,
		`@flatten:{"deep":true}`:         false,
		strings.Repeat("@reverse|", 200): false,
	} {
		remote := v1.RemoteRef{Key: "key", Property: property}
		for path, spec := range map[string]*v1.ExternalSecretSpec{
			"spec.data[0]":     {Data: []v1.Data{{SecretKey: "a", RemoteRef: remote}}},
			"spec.dataFrom[0]": {DataFrom: []v1.DataFrom{{Extract: &remote}}},
		} {
			spec.SecretStoreRef.Name = "store"
			_, err := Read(t.Context(), spec, noStore, template.Options{})
			if allowed {
				require.ErrorIs(t, err, errStoreOpened, property)
			} else {
				require.ErrorContains(t, err, path+`: key "key": property: `, property)
			}
		}
	}
}
