package sops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"inlay.dev/inlay/pkg/providers"
)

type client struct {
	source      source
	credentials providers.Credentials
	reads       providers.Reads[struct{}, map[string][]byte]
	files       files
}

func (c *client) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	file, err := c.file(ctx, ref)
	if err != nil {
		return nil, err
	}
	value, err := file.get(ref.Property)
	return value, inFile(ref.Key, err)
}

func (c *client) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	file, err := c.file(ctx, ref)
	if err != nil {
		return nil, err
	}
	values, err := file.extract(ref.Property)
	return values, inFile(ref.Key, err)
}

func (c *client) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if len(query.Tags) > 0 {
		return nil, errors.New("SOPS files have no tags; find them by name")
	}
	encrypted, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(encrypted)), func(name string) bool { return !strings.HasPrefix(name, query.Path) })
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: %w", c.source.object, providers.NothingUnder(query.Path))
	}
	found := map[string][]byte{}
	for _, name := range names {
		if query.Name != nil && !query.Name.MatchString(name) {
			continue
		}
		file, err := c.files.decrypt(ctx, name, encrypted[name])
		if err == nil {
			found[name], err = file.whole()
		}
		if err != nil {
			return nil, inFile(name, err)
		}
	}
	return found, nil
}

// Check decrypts nothing: one bad file must not make the store unready for the readers of the others.
func (c *client) Check(ctx context.Context) error {
	_, err := c.list(ctx)
	return err
}

func (c *client) Close(context.Context) error {
	c.files.keyring.Close()
	return nil
}

func (c *client) list(ctx context.Context) (map[string][]byte, error) {
	return c.reads.Do(ctx, struct{}{}, func(ctx context.Context) (map[string][]byte, error) {
		encrypted, err := c.source.read(ctx, c.credentials)
		if err == nil {
			c.files.keep(encrypted)
		}
		return encrypted, err
	})
}

func (c *client) file(ctx context.Context, ref providers.Ref) (*file, error) {
	switch {
	case ref.Key == "":
		return nil, errors.New("key must name a file")
	case strings.HasPrefix(path.Clean(ref.Key), "../"):
		return nil, errors.New("key must not lead out of the source's folder")
	case ref.Version != "":
		return nil, errors.New("SOPS files have no versions")
	case ref.Metadata:
		return nil, errors.New("SOPS files have no metadata to fetch")
	}
	all, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	// In a Flux source, ./app.yaml must not pass for a missing file.
	name := strings.TrimPrefix(path.Clean(ref.Key), "/")
	encrypted, found := all[name]
	if !found {
		return nil, fmt.Errorf("file %q of %s: %w", ref.Key, c.source.object, providers.ErrNotFound)
	}
	file, err := c.files.decrypt(ctx, name, encrypted)
	return file, inFile(ref.Key, err)
}

func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("file %q %w", name, err)
}
