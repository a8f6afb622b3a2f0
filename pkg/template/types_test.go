package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

// schema gives all its fields or items the same schema.
type schema struct {
	is    template.Type
	inner template.Schema
}

func (s schema) Type() template.Type          { return s.is }
func (s schema) Field(string) template.Schema { return s.inner }
func (s schema) Item() template.Schema        { return s.inner }

func objectOf(field template.Type) schema { return schema{template.TypeObject, schema{is: field}} }

func TestAnUnquotedValueTakesItsFieldsType(t *testing.T) {
	for declared, cases := range map[template.Type]object{
		template.TypeString:      {"12345": "12345", "true": "true", "": ""},
		template.TypeInteger:     {"3": int64(3), "-3": int64(-3), "42\n": int64(42), "9007199254740993": int64(9007199254740993)},
		template.TypeNumber:      {"1.10": 1.1, "1e3": int64(1000), "3": int64(3)},
		template.TypeBoolean:     {"true": true, "False": false, "yes": true},
		template.TypeIntOrString: {"80": int64(80), "http": "http", "50%": "50%", "007": "007", "0.5": "0.5"},
		template.TypeUnknown: {
			"3": int64(3), "-3": int64(-3), "0.5": 0.5, "true": true, "false": false,
			"007": "007", "1.10": "1.10", "1.0": "1.0", "1e3": "1e3", "yes": "yes", "True": "True", "null": "null", "-0": "-0", "-0.0": "-0.0",
			"+1": "+1", "0x1f": "0x1f", "1_000": "1_000", "3\n": "3\n", "-Inf": "-Inf", "99999999999999999999": "99999999999999999999",
		},
	} {
		for text, want := range cases {
			got, err := structured(values{"v": text}).YAML("field: {{ .v }}", objectOf(declared))
			require.NoError(t, err, "%q as %q", text, declared)
			assert.Equal(t, object{"field": want}, got, "%q as %q", text, declared)
		}
	}
}

func TestAValueOfTheWrongTypeNamesTheField(t *testing.T) {
	for declared, texts := range map[template.Type][]string{
		template.TypeInteger: {"abc", "", "1.5", "0644", "0x10", "99999999999999999999"},
		template.TypeNumber:  {"abc", "NaN", "Inf", "1e999", "010"},
		template.TypeBoolean: {"1", ""},
		template.TypeObject:  {"{}"},
		template.TypeArray:   {"[]"},
		template.TypeString:  {"\xff"},
	} {
		place := schema{template.TypeObject, schema{template.TypeArray, objectOf(declared)}}
		for _, text := range texts {
			_, err := structured(values{"v": text}).YAML("pools:\n- {}\n- size: {{ .v }}", place)
			assert.ErrorContains(t, err, "line 3, column 12: field pools[1].size: ", "%q as %q", text, declared)
		}
	}
}

func TestTheSchemaTypesOnlyUnquotedValues(t *testing.T) {
	got, err := structured(sample).YAML("a: '{{ .n }}'\nb: {{ .n }}0\nc: text", objectOf(template.TypeInteger))
	require.NoError(t, err)
	assert.Equal(t, object{"a": "3", "b": int64(30), "c": "text"}, got)
}

func TestAnAliasTakesTheTypeOfItsOwnPlace(t *testing.T) {
	place := schema{template.TypeObject, schema{template.TypeUnknown, schema{is: template.TypeString}}}
	got, err := structured(sample).YAML("a: &n {{ .n }}\nb: [*n]", place)
	require.NoError(t, err)
	assert.Equal(t, object{"a": int64(3), "b": list{"3"}}, got)
}

func TestAWholeValueIsAFragmentWhereTheSchemaWantsOne(t *testing.T) {
	got, err := structured(sample).YAML("{{ .array }}\n", schema{is: template.TypeArray})
	require.NoError(t, err)
	assert.Equal(t, list{int64(1), "x"}, got)

	got, err = structured(sample).YAML("{{ .array }}\n", schema{is: template.TypeString})
	require.NoError(t, err)
	assert.Equal(t, sample["array"], got)
}
