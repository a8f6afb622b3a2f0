package targets

import (
	"errors"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/template"
)

// TemplateSources lists the ConfigMaps and Secrets that templateFrom reads, each once.
func TemplateSources(es *v1.ExternalSecret) []v1.ObjectReference {
	if es.Spec.Target.Template == nil {
		return nil
	}
	var objects []v1.ObjectReference
	for _, entry := range es.Spec.Target.Template.TemplateFrom {
		for _, source := range sourcesOf(entry, es.Namespace) {
			if !slices.Contains(objects, source.object) {
				objects = append(objects, source.object)
			}
		}
	}
	return objects
}

// templateSource is a ConfigMap or Secret that a templateFrom entry names.
type templateSource struct {
	field  string
	object v1.ObjectReference
	items  []v1.TemplateItem
}

func sourcesOf(entry v1.TemplateFrom, namespace string) []templateSource {
	var sources []templateSource
	add := func(field, kind string, ref *v1.TemplateRef) {
		if ref != nil {
			sources = append(sources, templateSource{field, v1.ObjectReference{Kind: kind, Namespace: namespace, Name: ref.Name}, ref.Items})
		}
	}
	add("configMap", v1.ConfigMapKind, entry.ConfigMap)
	add("secret", v1.SecretKind, entry.Secret)
	return sources
}

// piece is one template of a templateFrom entry.
type piece struct {
	origin, source string
	// key is the item's key under templateAs Values, and otherwise empty.
	key string
	// secret means that the template is a Secret's, and so may itself hold a credential.
	secret bool
}

func templateFromPath(index int) string {
	return fmt.Sprintf("%s.templateFrom[%d]", templatePath, index)
}

func (r *rendering) addTemplateFrom() error {
	for i, entry := range r.spec.TemplateFrom {
		to, err := parseDestination(entry.Target, r.draft.target)
		if err != nil {
			return fmt.Errorf("%s.target: %w", templateFromPath(i), err)
		}
		pieces, err := r.piecesOf(templateFromPath(i), entry)
		if err != nil {
			return err
		}
		for _, piece := range pieces {
			if err := r.addPiece(piece, to, entry.ValuesDecodingStrategy); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in Input) piecesOf(path string, entry v1.TemplateFrom) ([]piece, error) {
	var pieces []piece
	for _, source := range sourcesOf(entry, in.ExternalSecret.Namespace) {
		content, found := in.Templates[source.object]
		if !found {
			return nil, fmt.Errorf("%s.%s: %s was not found", path, source.field, source.object)
		}
		for i, item := range source.items {
			origin := fmt.Sprintf("%s.%s.items[%d]", path, source.field, i)
			text, found := content[item.Key]
			if !found {
				return nil, fmt.Errorf("%s: %s has no key %q", origin, source.object, item.Key)
			}
			next := piece{origin: origin, source: string(text), secret: source.object.Kind == v1.SecretKind}
			if item.TemplateAs != v1.TemplateKeysAndValues {
				next.key = item.Key
			}
			pieces = append(pieces, next)
		}
	}
	if entry.Literal != nil {
		pieces = append(pieces, piece{origin: path + ".literal", source: *entry.Literal})
	}
	return pieces, nil
}

func (r *rendering) addPiece(p piece, to destination, decoding v1.DecodingStrategy) error {
	output, err := r.output(p, to)
	if fault, is := errors.AsType[*template.Error](err); is && p.secret && fault.Line > 0 {
		err = &template.Error{Line: fault.Line, Column: fault.Column, Message: "the template fails here; it comes from a Secret, so its words are not shown"}
	}
	if err == nil {
		output, err = decodeStrings(decoding, output)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.origin, err)
	}
	fields, isMap := output.(map[string]any)
	switch {
	case output == nil:
		// A template whose condition is false must not wipe what earlier ones wrote.
		return nil
	case !isMap && (to.keyed || to.isManifest()):
		return fmt.Errorf("%s: %w", p.origin, errNotAMap)
	case to.isManifest():
		return r.draft.addManifest(p.origin, fields)
	case isMap && (to.keyed || p.key == ""):
		return r.draft.merge(p.origin, to.path, fields)
	}
	return r.draft.set(p.origin, to.path, output)
}

// ErrNotText means that a template for a string gives a map or a list.
var ErrNotText = errors.New(`but the output is read as a YAML map or list; to keep it as text, start the template with the line "|" and indent the rest`)

var errNotAMap = errors.New("the output must be a YAML map")

func (r *rendering) output(p piece, to destination) (any, error) {
	r.findDocuments(p, to.path)
	switch {
	case to.keyed && p.key != "":
		text, err := r.text(p, childPath(to.path, p.key))
		return map[string]any{p.key: text}, err
	case to.texts:
		texts, err := r.renderer.StringMap(p.source)
		if err != nil || len(texts) == 0 {
			return nil, err
		}
		fields := make(map[string]any, len(texts))
		for key, text := range texts {
			fields[key] = text
		}
		return fields, nil
	}
	schema := schemaAt(targetSchema(r.draft.target, r.Schema), to.path)
	output, err := r.renderer.YAML(p.source, schema)
	switch output.(type) {
	case map[string]any, []any:
		if schema != nil && schema.Type() == template.TypeString {
			return nil, fmt.Errorf("%s takes a string, %w", to.path, ErrNotText)
		}
	}
	return output, err
}

// decodeStrings decodes every string of a template's output, but no key.
func decodeStrings(strategy v1.DecodingStrategy, node any) (_ any, err error) {
	if strategy == "" {
		return node, nil
	}
	switch node := node.(type) {
	case string:
		decoded, err := values.Decode(strategy, []byte(node))
		return string(decoded), err
	case map[string]any:
		for key, child := range node {
			if node[key], err = decodeStrings(strategy, child); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, child := range node {
			if node[i], err = decodeStrings(strategy, child); err != nil {
				return nil, err
			}
		}
	}
	return node, nil
}
