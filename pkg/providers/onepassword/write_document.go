package onepassword

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/sjson"

	"inlay.dev/inlay/pkg/providers"
)

// document is an item as Connect spells it. A write replaces the whole item, so it is made from that very text.
type document struct {
	ID          string
	Version     int
	Vault       struct{ ID string }
	Tags        []string
	Fields      []documentField
	Files, URLs []struct{}

	text []byte
}

type documentField struct {
	Label   string `json:"label"`
	Value   string `json:"value"`
	Type    string `json:"type"`
	Purpose string `json:"purpose,omitempty"`
}

// isBlank is true for a field that 1Password gives each item of a category, such as its notes, while that holds nothing.
func (f documentField) isBlank() bool { return f.Purpose != "" && f.Value == "" }

func (a *api) document(ctx context.Context, vaultID, id string) (*document, error) {
	text, err := a.get(ctx, itemPath(vaultID, id))
	if err != nil {
		return nil, err
	}
	read := &document{text: text}
	if json.Unmarshal(text, read) != nil || read.ID != id || read.Vault.ID != vaultID {
		return nil, errUnreadable
	}
	return read, nil
}

func newDocument(vaultID, title string) *document {
	type reference struct {
		ID string `json:"id"`
	}
	return &document{text: providers.CompactJSON(struct {
		Title    string    `json:"title"`
		Category string    `json:"category"`
		Vault    reference `json:"vault"`
	}{title, "SERVER", reference{vaultID}})}
}

// stamp differs between two states of an item. It is empty for no item.
func (d *document) stamp() string {
	if d == nil {
		return ""
	}
	// The text would not do: it has one-time passwords.
	sum := sha256.Sum256(providers.CompactJSON(d))
	return string(sum[:])
}

func (d *document) labelled(label string) []documentField {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Fields), func(field documentField) bool { return field.Label != label })
}

// has reports whether an item, which may be nil, is as the edits would leave it.
func (d *document) has(edits map[string]*string) bool {
	for label, value := range edits {
		fields := d.labelled(label)
		isGone := len(fields) == 0 || fields[0].isBlank()
		if value == nil && !isGone || value != nil && (len(fields) == 0 || fields[0].Value != *value) {
			return false
		}
	}
	return true
}

func (d *document) missingTags(wanted []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(wanted))), func(tag string) bool { return slices.Contains(d.Tags, tag) })
}

// edited gives the text with these changes and no others.
func (d *document) edited(edits map[string]*string, tags []string) (string, error) {
	text, failed := string(d.text), false
	apply := func(next string, err error) { text, failed = next, failed || err != nil }
	for i, field := range slices.Backward(d.Fields) {
		switch value, isEdited := edits[field.Label]; {
		case isEdited && value == nil:
			apply(sjson.Delete(text, fmt.Sprint("fields.", i)))
		case isEdited:
			apply(sjson.Set(text, fmt.Sprint("fields.", i, ".value"), *value))
			apply(sjson.Delete(text, fmt.Sprint("fields.", i, ".generate")))
		}
	}
	if len(d.Fields) == 0 {
		apply(sjson.SetRaw(text, "fields", "[]"))
	}
	for _, label := range slices.Sorted(maps.Keys(edits)) {
		if edits[label] != nil && len(d.labelled(label)) == 0 {
			apply(sjson.Set(text, "fields.-1", documentField{Label: label, Value: *edits[label], Type: "CONCEALED"}))
		}
	}
	if missing := d.missingTags(tags); len(missing) > 0 {
		apply(sjson.Set(text, "tags", slices.Concat(d.Tags, missing)))
	}
	if failed {
		return "", errUnreadable
	}
	return text, nil
}
