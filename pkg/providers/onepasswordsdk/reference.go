package onepasswordsdk

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/pkg/providers"
)

// plainTypes are those for which a reference gives the field's value as it is.
var plainTypes = []onepassword.ItemFieldType{
	onepassword.ItemFieldTypeConcealed, onepassword.ItemFieldTypeText, onepassword.ItemFieldTypeURL, onepassword.ItemFieldTypeEmail, onepassword.ItemFieldTypePhone,
}

// resolve reads <item>/[<section>/]<field>[?<query>]. The SDK spends requests on each reference, so it gets only those
// that the item itself does not answer beyond doubt.
func (s *store) resolve(ctx context.Context, now *snapshot, ref providers.Ref) ([]byte, error) {
	name, rest, hasField := strings.Cut(strings.TrimPrefix(ref.Key, "/"), "/")
	if !hasField {
		rest = ref.Property
	}
	if name == "" || rest == "" {
		return nil, errors.New("the key must be <item>/<field> or <item>/<section>/<field>")
	}
	found, err := now.named(name)
	if errors.Is(err, errNoItem) {
		// References ignore case.
		found, err = only(filter(now.entries, func(e *entry) bool { return strings.EqualFold(e.Title, name) }))
	}
	if err != nil {
		return nil, err
	}
	item, err := s.item(ctx, found)
	if err != nil {
		return nil, err
	}
	if value, isPlain := plainField(item, rest); isPlain {
		return []byte(value), nil
	}
	// A one-time password changes while its item does not.
	_, query, _ := strings.Cut(rest, "?")
	return s.part(ctx, found, "reference "+rest, strings.Contains(strings.ToLower(query), "otp"), func(ctx context.Context, sdk *onepassword.Client) ([]byte, error) {
		value, err := sdk.Secrets().Resolve(ctx, "op://"+found.VaultID+"/"+found.ID+"/"+rest)
		return []byte(value), err
	})
}

func plainField(item *onepassword.Item, path string) (value string, isPlain bool) {
	section, label, hasSection := strings.Cut(path, "/")
	if !hasSection {
		label = section
	}
	names := func(wanted string, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
	}
	isFile := slices.ContainsFunc(allFiles(item), func(file onepassword.FileAttributes) bool { return names(label, file.Name, file.ID) })
	if isFile || strings.Contains(path, "?") || strings.Contains(label, "/") || label == "" || names(label, "notes", "notesPlain") {
		return "", false
	}
	sections := filter(item.Sections, func(other onepassword.ItemSection) bool { return names(section, other.Title, other.ID) })
	fields := filter(item.Fields, func(field onepassword.ItemField) bool {
		inSection := !hasSection || len(sections) == 1 && field.SectionID != nil && *field.SectionID == sections[0].ID
		return inSection && names(label, field.Title, field.ID)
	})
	if len(fields) != 1 || !slices.Contains(plainTypes, fields[0].FieldType) {
		return "", false
	}
	return fields[0].Value, true
}
