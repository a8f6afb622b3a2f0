package onepasswordsdk

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/pkg/providers"
)

// wholePrefix starts the ID of a field that the push of a whole Secret made. Such a push removes no other field.
const wholePrefix = "inlay-"

type metadata struct {
	Tags      []string `json:"tags"`
	FieldType string   `json:"fieldType"`
}

// fieldTypes lacks the names for a concealed field, which any other name gives.
var fieldTypes = map[string]onepassword.ItemFieldType{
	"text": onepassword.ItemFieldTypeText, "string": onepassword.ItemFieldTypeText, "email": onepassword.ItemFieldTypeEmail, "url": onepassword.ItemFieldTypeURL,
	"phone": onepassword.ItemFieldTypePhone, "date": onepassword.ItemFieldTypeDate, "monthyear": onepassword.ItemFieldTypeMonthYear,
}

var dateLayouts = map[onepassword.ItemFieldType]string{onepassword.ItemFieldTypeDate: time.DateOnly, onepassword.ItemFieldTypeMonthYear: "01/2006"}

// draft is an item, whose parts are the labels of its fields.
type draft struct {
	store *store
	// loaded is nil for an item that does not exist.
	loaded *onepassword.Item
	item   onepassword.Item
}

func isFromWhole(field onepassword.ItemField) bool { return field.ID == wholePrefix+field.Title }

func (d *draft) State() providers.State { return providers.State{Exists: d.loaded != nil} }

func (d *draft) Identity(context.Context) (string, error) { return d.item.ID, nil }

func (d *draft) Changed() bool {
	before := cmp.Or(d.loaded, &onepassword.Item{})
	return !slices.Equal(before.Fields, d.item.Fields) || !slices.Equal(before.Tags, d.item.Tags)
}

// index gives -1 for a label that no field has.
func (d *draft) index(label string) (int, error) {
	has := func(field onepassword.ItemField) bool { return field.Title == label }
	if len(filter(d.item.Fields, has)) > 1 {
		return -1, fmt.Errorf("several fields have the label %q; rename all but one", label)
	}
	return slices.IndexFunc(d.item.Fields, has), nil
}

func (d *draft) Get(_ context.Context, part string) ([]byte, bool, error) {
	if part == "" {
		values := map[string]string{}
		for _, field := range d.item.Fields {
			values[field.Title] = field.Value
		}
		return providers.CompactJSON(values), d.loaded != nil || len(values) > 0, nil
	}
	i, err := d.index(part)
	if i < 0 {
		return nil, false, err
	}
	return []byte(d.item.Fields[i].Value), true, nil
}

func (d *draft) Set(_ context.Context, part string, entry providers.Entry) error {
	settings, err := providers.ParseMetadata[metadata](entry.Metadata)
	if err != nil {
		return err
	}
	text, err := entry.Text()
	if err != nil {
		return err
	}
	for _, tag := range settings.Tags {
		if !slices.Contains(d.item.Tags, tag) {
			d.item.Tags = append(d.item.Tags, tag)
		}
	}
	if part != "" {
		return d.setField(part, part, text, settings.FieldType)
	}
	source := entry.Source.Data
	d.item.Fields = slices.DeleteFunc(d.item.Fields, func(field onepassword.ItemField) bool {
		_, isWanted := source[field.Title]
		return isFromWhole(field) && !isWanted
	})
	for _, key := range slices.Sorted(maps.Keys(source)) {
		if err := d.setField(wholePrefix+key, key, string(source[key]), settings.FieldType); err != nil {
			return err
		}
	}
	return nil
}

// setField keeps the ID and section of a field that exists, and its type unless one is named.
func (d *draft) setField(id, label, value, typeName string) error {
	i, err := d.index(label)
	if err != nil {
		return err
	}
	if i < 0 {
		// A field keeps its ID when it is renamed.
		for slices.ContainsFunc(d.item.Fields, func(other onepassword.ItemField) bool { return other.ID == id }) {
			id += "-2"
		}
		i, d.item.Fields = len(d.item.Fields), append(d.item.Fields, onepassword.ItemField{ID: id, Title: label, FieldType: onepassword.ItemFieldTypeConcealed})
	}
	field := d.item.Fields[i]
	if field.Value = value; typeName != "" {
		field.FieldType = cmp.Or(fieldTypes[strings.ToLower(typeName)], onepassword.ItemFieldTypeConcealed)
	}
	layout, isDate := dateLayouts[field.FieldType]
	switch _, dateErr := time.Parse(layout, value); {
	case field == d.item.Fields[i]:
		return nil
	case isDate && dateErr != nil:
		return fmt.Errorf("the field %q is of the type %s, and needs a value such as %s", label, field.FieldType, layout)
	case !isDate && !slices.Contains(plainTypes, field.FieldType):
		return fmt.Errorf("the field %q is of the type %s; set fieldType in the metadata to replace it", label, field.FieldType)
	}
	field.Details = nil
	d.item.Fields[i] = field
	return nil
}

func (d *draft) Remove(part string) (isEmpty bool, _ error) {
	i, err := d.index(part)
	if i >= 0 {
		d.item.Fields = slices.Delete(d.item.Fields, i, i+1)
	}
	return d.isEmpty(), err
}

// isEmpty passes over the untitled section that 1Password makes for fields that name none.
func (d *draft) isEmpty() bool {
	hasSection := slices.ContainsFunc(d.item.Sections, func(section onepassword.ItemSection) bool { return section.Title != "" })
	return len(d.item.Fields) == 0 && len(allFiles(&d.item)) == 0 && len(d.item.Websites) == 0 && d.item.Notes == "" && !hasSection
}
