package fieldpath

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const maxSelectorFields = 16

// Selector picks the list item whose fields have certain values. Only Parse makes one.
// It is the text between the brackets, so that steps stay comparable.
type Selector string

// Field is one name=value of a Selector.
type Field struct {
	Name, Text string
	Quoted     bool
}

// Value is the field's value where no schema gives its type: a number or boolean if it is written as one, without quotes.
func (f Field) Value() any {
	if f.Quoted {
		return f.Text
	}
	whole, _ := strconv.ParseInt(f.Text, 10, 64)
	candidates := []any{true, false, whole}
	if number, err := strconv.ParseFloat(f.Text, 64); err == nil && strings.Contains(f.Text, ".") && !math.IsInf(number, 0) {
		candidates = append(candidates, number)
	}
	if at := slices.IndexFunc(candidates, f.Matches); at >= 0 {
		return candidates[at]
	}
	return f.Text
}

// Matches compares as text, so port=80 finds the number and the string.
func (f Field) Matches(value any) bool {
	switch value := value.(type) {
	case string:
		return value == f.Text
	case bool:
		return strconv.FormatBool(value) == f.Text
	case int64:
		return strconv.FormatInt(value, 10) == f.Text
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64) == f.Text
	}
	return false
}

// Fields lists what the selector compares, as it was written.
func (s Selector) Fields() []Field {
	// Parse has checked the text.
	fields, _, _ := cutSelector(string(s))
	return fields
}

// Find gives the indexes of the items that match.
func (s Selector) Find(list []any) (indexes []int) {
	fields := s.Fields()
	for index, item := range list {
		members, _ := item.(map[string]any)
		if !slices.ContainsFunc(fields, func(field Field) bool { return !field.Matches(members[field.Name]) }) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// newItem is the least item that matches.
func (s Selector) newItem() map[string]any {
	item := map[string]any{}
	for _, field := range s.Fields() {
		item[field.Name] = field.Value()
	}
	return item
}

func selectorOf(fields []Field) Selector {
	parts := make([]string, len(fields))
	for i, field := range fields {
		if field.Name == "" || strings.Contains(field.Name, ".") || strings.ContainsFunc(field.Name, endsText) {
			field.Name = strconv.Quote(field.Name)
		}
		if field.Quoted {
			field.Text = strconv.Quote(field.Text)
		}
		parts[i] = field.Name + "=" + field.Text
	}
	return Selector(strings.Join(parts, ","))
}

func cutSelector(text string) (fields []Field, rest string, err error) {
	for more := true; more; text, more = strings.CutPrefix(text, ",") {
		var name, value Field
		if name, text, err = cutText(text); err != nil {
			return nil, "", err
		}
		after, assigns := strings.CutPrefix(text, "=")
		switch {
		case !assigns:
			return nil, "", errors.New(`expected "="; put quotes around a value that has a comma`)
		case !name.Quoted && strings.Contains(name.Text, "."):
			return nil, "", errors.New("a selector compares the item's own fields; put quotes around a name that has a dot")
		case slices.ContainsFunc(fields, func(field Field) bool { return field.Name == name.Text }):
			return nil, "", fmt.Errorf("the selector names %q twice", name.Text)
		case len(fields) == maxSelectorFields:
			return nil, "", fmt.Errorf("a selector has at most %d fields", maxSelectorFields)
		}
		if value, text, err = cutText(after); err != nil {
			return nil, "", err
		}
		if text != "" && text[0] != ',' && text[0] != ']' {
			return nil, "", errors.New(`expected "," or "]"; put quotes around a value that has other characters`)
		}
		value.Name = name.Text
		fields = append(fields, value)
	}
	return fields, text, nil
}

// cutText reads a name or a value of a selector, and the spaces around it.
func cutText(text string) (field Field, rest string, err error) {
	text = strings.TrimLeft(text, " ")
	if field.Quoted = isQuoted(text); field.Quoted {
		field.Text, rest, err = cutQuoted(text)
		return field, strings.TrimLeft(rest, " "), err
	}
	rest = strings.TrimLeftFunc(text, func(r rune) bool { return !endsText(r) })
	if field.Text = text[:len(text)-len(rest)]; field.Text == "" {
		return Field{}, "", errors.New(`expected a name or a value; write an empty one as ""`)
	}
	return field, strings.TrimLeft(rest, " "), nil
}

func endsText(r rune) bool { return strings.ContainsRune(`=,[]"'`, r) || unicode.IsSpace(r) }

// SelectorError means that a selector does not match exactly one item.
type SelectorError struct {
	// Path ends with the selector.
	Path    Path
	Matches int
}

func (e *SelectorError) Error() string {
	if e.Matches == 0 {
		return fmt.Sprintf("%s matches no item", e.Path)
	}
	return fmt.Sprintf("%s is ambiguous: it matches %d items", e.Path, e.Matches)
}

// Items lists the starts of the path that end with a selector, shortest first.
func (p Path) Items() (items []Path) {
	for depth, step := range p {
		if step.Selector != "" {
			items = append(items, slices.Clip(p[:depth+1]))
		}
	}
	return items
}

// Locate gives the path with each selector replaced by the index of its item. Only those items need exist. A failure is a *SelectorError.
func (p Path) Locate(root map[string]any) (Path, error) {
	located := slices.Clone(p)
	for _, item := range p.Items() {
		last := len(item) - 1
		node, _ := located[:last].Get(root)
		list, _ := node.([]any)
		found := item[last].Selector.Find(list)
		if len(found) != 1 {
			return nil, &SelectorError{item, len(found)}
		}
		located[last] = Step{Index: found[0], IsIndex: true}
	}
	return located, nil
}
