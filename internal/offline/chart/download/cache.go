package download

import (
	"crypto/sha256"
	_ "crypto/sha512" // a chart's digest may use it
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

func (c *Client) refFile(ref Ref) string {
	return filepath.Join(c.options.Cache, "refs", fmt.Sprintf("%x.json", sha256.Sum256(fmt.Appendf(nil, "%#v", ref))))
}

func (c *Client) archiveFile(id digest.Digest) string {
	return filepath.Join(c.options.Cache, "archives", id.Encoded()+".tgz")
}

func (c *Client) resolution(ref Ref) (known resolved, found bool) {
	text, err := os.ReadFile(c.refFile(ref))
	found = err == nil && json.Unmarshal(text, &known) == nil && (known.Manifest == "" || known.Manifest.Validate() == nil)
	return known, found
}

// cached gives nil for an archive that is absent or damaged.
func (c *Client) cached(id digest.Digest) []byte {
	if id.Validate() != nil {
		return nil
	}
	content, err := os.ReadFile(c.archiveFile(id))
	if err != nil || verify(content, id) != nil {
		return nil
	}
	return content
}

func verify(content []byte, id digest.Digest) error {
	if id.Validate() != nil {
		return errors.New("the digest that it lists is not valid")
	}
	if found := id.Algorithm().FromBytes(content); found != id {
		return fmt.Errorf("the download has the digest %s, and should have %s", found, id)
	}
	return nil
}

func (c *Client) store(ref Ref, archive Archive) error {
	text, err := json.Marshal(archive.resolved)
	if err = errors.Join(err, writeWhole(c.archiveFile(archive.Digest), archive.Content)); err == nil {
		err = writeWhole(c.refFile(ref), text)
	}
	if err != nil {
		return fmt.Errorf("the cache cannot be written, so choose another with --chart-cache: %w", err)
	}
	return nil
}

// writeWhole lets no other process see half a file.
func writeWhole(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
