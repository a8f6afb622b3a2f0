package render

import (
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/pkg/template"
)

// templatePlaceholders has the templates run on the job's placeholders.
func (j *job) templatePlaceholders() *template.Placeholders {
	placeholders := &template.Placeholders{Keys: j.placeholders, Replaced: func(text string, varying bool) {
		cause := "needs a real value"
		if varying {
			cause = "differs each time it is rendered"
		}
		for _, source := range j.sources() {
			if source.text == text {
				j.note("%s %s, so a placeholder stands for its result", source.path, cause)
			}
		}
	}}
	if j.options.Steady {
		placeholders.ForVarying = placeholder.For
	}
	return placeholders
}

// untypedSchema lets text stand where a number or boolean belongs.
type untypedSchema struct{ template.Schema }

func untyped(schema template.Schema) template.Schema {
	if schema == nil {
		return nil
	}
	return untypedSchema{schema}
}

func (s untypedSchema) Type() template.Type {
	switch declared := s.Schema.Type(); declared {
	case template.TypeInteger, template.TypeNumber, template.TypeBoolean:
		return template.TypeUnknown
	default:
		return declared
	}
}

func (s untypedSchema) Field(name string) template.Schema { return untyped(s.Schema.Field(name)) }
func (s untypedSchema) Item() template.Schema             { return untyped(s.Schema.Item()) }
