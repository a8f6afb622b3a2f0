package providers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// TextDraft has the methods of a Draft for a secret that is one text, whose parts are paths in a JSON object. Embed it.
type TextDraft struct {
	loaded, value  []byte
	existed, found bool
}

// NewTextDraft takes the secret's value, if it has one.
func NewTextDraft(value []byte, found bool) TextDraft {
	return TextDraft{loaded: value, value: value, existed: found, found: found}
}

// Bytes gives the whole text, after the edits.
func (d *TextDraft) Bytes() []byte { return d.value }

// Changed implements Draft.
func (d *TextDraft) Changed() bool { return d.found != d.existed || !bytes.Equal(d.value, d.loaded) }

// Get implements Draft.
func (d *TextDraft) Get(_ context.Context, part string) ([]byte, bool, error) {
	if part == "" || !d.found {
		return append([]byte{}, d.value...), d.found, nil
	}
	value, found := ExactProperty(d.value, part)
	return value, found, nil
}

// largeIndex would pad a list with that many nulls.
var largeIndex = regexp.MustCompile(`(^|\.)\d{4,}(\.|$)`)

// Set implements Draft. It leaves the rest of a JSON object as it is written.
func (d *TextDraft) Set(_ context.Context, part string, entry Entry) error {
	if part == "" {
		value, err := entry.ValueOver(d.value)
		d.value, d.found = value, true
		return err
	}
	text, err := entry.Text()
	if err != nil {
		return err
	}
	path, err := d.pathOf(part)
	if err != nil || readsAs(gjson.GetBytes(d.value, path), []byte(text)) {
		return err
	}
	edited, err := sjson.SetBytes(bytes.Clone(d.value), path, text)
	// The library passes over a path that it cannot follow, and its errors quote.
	if result := gjson.GetBytes(edited, path); err != nil || !gjson.ParseBytes(edited).IsObject() || result.Type != gjson.String || result.Str != text {
		return fmt.Errorf("property %q is not a plain path in a JSON object", part)
	}
	d.value, d.found = edited, true
	return nil
}

// Remove implements Draft.
func (d *TextDraft) Remove(part string) (isEmpty bool, _ error) {
	path, err := d.pathOf(part)
	if err != nil {
		return false, err
	}
	edited, err := sjson.DeleteBytes(bytes.Clone(d.value), path)
	if err != nil {
		return false, fmt.Errorf("property %q is not a plain path in a JSON object", part)
	}
	d.value = edited
	return !holdsValue(gjson.ParseBytes(edited)), nil
}

// holdsValue is false for objects with nothing but such objects in them.
func holdsValue(node gjson.Result) bool {
	found := !node.IsObject()
	node.ForEach(func(_, member gjson.Result) bool {
		found = found || holdsValue(member)
		return !found
	})
	return found
}

// pathOf prefers a member of that very name, as a read does.
func (d *TextDraft) pathOf(part string) (string, error) {
	if len(d.value) > 0 && (!json.Valid(d.value) || !gjson.ParseBytes(d.value).IsObject()) {
		return "", errors.New("the secret in the store is not a JSON object, so it has no properties")
	}
	if gjson.GetBytes(d.value, gjson.Escape(part)).Exists() {
		return gjson.Escape(part), nil
	}
	if largeIndex.MatchString(part) {
		return "", fmt.Errorf("property %q has an index of more than three digits", part)
	}
	return part, nil
}
