package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/pkg/template"
)

func TestFindReferences(t *testing.T) {
	for text, want := range map[string]template.References{
		`{{ .a }}{{ $.b.c | upper }}`:                {Keys: []string{"a", "b"}},
		`{{ index . "a-b" }}{{ get $ "c" }}`:         {Keys: []string{"a-b", "c"}},
		`{{ with .a }}{{ . }}{{ .inner }}{{ end }}`:  {Keys: []string{"a"}},
		`{{ range $k, $v := . }}{{ $v }}{{ end }}`:   {All: true},
		`{{ with .a }}{{ toJson $ }}{{ end }}`:       {Keys: []string{"a"}, All: true},
		`{{ index . (printf "%s-password" .user) }}`: {Keys: []string{"user"}, All: true},
		`{{ .a`: {},
	} {
		assert.Equal(t, want, template.FindReferences(text, template.Options{}), text)
	}
}
