package targets

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

const (
	// Masked stands for the name of a field that may have come from a value.
	Masked = "<masked>"
	// maxNames bounds a list of fields in a message.
	maxNames = 10
)

var word = regexp.MustCompile(`[\pL\pN_./-]+`)

// ReadsYAML reports whether some template's output is parsed, so that values can give it keys and structure.
func ReadsYAML(es *v1.ExternalSecret) bool {
	template := es.Spec.Target.Template
	return template != nil && slices.ContainsFunc(template.TemplateFrom, func(entry v1.TemplateFrom) bool {
		holdsDocuments := func(source *v1.TemplateRef) bool {
			return source != nil && slices.ContainsFunc(source.Items, func(item v1.TemplateItem) bool { return item.TemplateAs == v1.TemplateKeysAndValues })
		}
		return entry.Literal != nil || holdsDocuments(entry.ConfigMap) || holdsDocuments(entry.Secret) ||
			!slices.Contains([]string{"", "data", "labels", "annotations"}, strings.ToLower(entry.Target))
	})
}

// Namer knows which keys of a target may be printed. Where templates are read as YAML a key can come from a value,
// so only the keys known from elsewhere may.
type Namer struct {
	// known is nil where every key is safe.
	known map[string]bool
}

// NewNamer takes what Render does. The templates and values may be nil.
func NewNamer(es *v1.ExternalSecret, templates map[v1.ObjectReference]map[string][]byte, values map[string][]byte) Namer {
	if !ReadsYAML(es) {
		return Namer{}
	}
	template := es.Spec.Target.Template
	texts := slices.Concat([]string{"data binaryData metadata labels annotations finalizers spec type immutable"}, slices.Collect(maps.Keys(values)),
		slices.Collect(maps.Keys(template.Data)), slices.Collect(maps.Keys(template.Metadata.Labels)), slices.Collect(maps.Keys(template.Metadata.Annotations)))
	for _, entry := range template.TemplateFrom {
		texts = append(texts, entry.Target, strings.ReplaceAll(entry.Target, ".", " "))
		if entry.Literal != nil {
			texts = append(texts, *entry.Literal)
		}
	}
	for ref, source := range templates {
		for key, text := range source {
			if texts = append(texts, key); ref.Kind == v1.ConfigMapKind {
				texts = append(texts, string(text))
			}
		}
	}
	known := map[string]bool{}
	for _, key := range word.FindAllString(strings.Join(texts, " "), -1) {
		known[key] = true
	}
	return Namer{known}
}

// Shows reports whether a key may be printed.
func (n Namer) Shows(key string) bool { return n.known == nil || n.known[key] }

func (n Namer) showsAll(path fieldpath.Path) bool {
	return !slices.ContainsFunc(path, func(step fieldpath.Step) bool { return !step.IsItem() && !n.Shows(step.Key) })
}

// List joins the names of fields for a message.
func List(names []string) string {
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}
