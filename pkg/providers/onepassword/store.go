package onepassword

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"inlay.dev/inlay/pkg/providers"
)

const (
	documentCategory = "DOCUMENT"
	defaultLabel     = "password"
)

type store struct {
	// server is the address with no credentials.
	server string
	// vaults holds names or IDs, lowest rank first.
	vaults []string
	api    *api
	// versions maps each of vaults to the vaultVersion that was last seen.
	versions      *sync.Map
	checkInterval time.Duration
}

func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	found, err := s.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	name, isFile := found.subject(ref.Property)
	if isFile {
		index := slices.IndexFunc(found.Files, func(attached file) bool { return name == "" || attached.Name == name })
		switch {
		case index >= 0:
			return s.api.content(ctx, found, found.Files[index])
		case name == "":
			return nil, errors.New("the item has no files")
		}
		return nil, fmt.Errorf("the item has no file %q", name)
	}

	name = cmp.Or(name, defaultLabel)
	fields, err := found.fields(func(label string) bool { return label == name })
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("the item has no field %q", name)
	}
	return fields[name], err
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	found, err := s.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	name, isFile := found.subject(ref.Property)
	wanted := func(other string) bool { return name == "" || other == name }
	if !isFile {
		fields, err := found.fields(wanted)
		if err == nil && name != "" && len(fields) == 0 {
			err = fmt.Errorf("the item has no field %q", name)
		}
		return fields, err
	}
	// Of two files with one name, External Secrets Operator extracts the last.
	slices.Reverse(found.Files)
	var files collection
	if err := s.addFiles(ctx, &files, found, wanted); err != nil {
		return nil, err
	}
	if name != "" && !files.has(name) {
		return nil, fmt.Errorf("the item has no file %q", name)
	}
	return files.Values(), nil
}

func (s *store) addFiles(ctx context.Context, found *collection, of item, wanted func(string) bool) error {
	for _, attached := range of.Files {
		if !wanted(attached.Name) || found.has(attached.Name) {
			continue
		}
		content, err := s.api.content(ctx, of, attached)
		if err != nil {
			return err
		}
		if err := found.Add(attached.Name, content); err != nil {
			return err
		}
	}
	return nil
}

// Check also proves that the token can read every vault.
func (s *store) Check(ctx context.Context) error {
	visible, err := s.visibleVaults(ctx)
	for i := 0; err == nil && i < len(s.vaults); i++ {
		_, err = resolve(visible, s.vaults[i])
	}
	return err
}

func (s *store) Close(context.Context) error {
	s.api.client.CloseIdleConnections()
	return nil
}

// subject says whether a property names one of the item's files or one of its fields.
func (i item) subject(property string) (name string, isFile bool) {
	if name, forced := strings.CutPrefix(property, "field/"); forced {
		return name, false
	}
	if name, forced := strings.CutPrefix(property, "file/"); forced {
		return name, true
	}
	return property, i.Category == documentCategory
}

func (i item) fields(wanted func(label string) bool) (map[string][]byte, error) {
	values := map[string][]byte{}
	for _, field := range i.Fields {
		if !wanted(field.Label) {
			continue
		}
		if _, twice := values[field.Label]; twice {
			return nil, fmt.Errorf("several fields have the label %q; rename all but one", field.Label)
		}
		values[field.Label] = []byte(field.Value)
	}
	return values, nil
}
