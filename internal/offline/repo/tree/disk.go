package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// FromDisk lists a folder, and reads its files when they are needed. Their origins start with shownAs.
// The caller must close the folder.
func FromDisk(folder, shownAs string) (*Tree, io.Closer, error) {
	return fromDisk(folder, shownAs, nil, func(_ string, content []byte) []byte { return content })
}

func fromDisk(folder, shownAs string, skipped map[string]bool, clean func(name string, content []byte) []byte) (*Tree, io.Closer, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", folder, withoutPath(err))
	}
	found := newListing(shownAs)
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			// Most folders are none of a cluster's business. Whatever does name this one gets the error.
			found.add(name, func() ([]byte, error) { return nil, withoutPath(err) })
			return fs.SkipDir
		case len(found.files) > maxFiles:
			return errTooMany
		case entry.IsDir() && (entry.Name() == ".git" || skipped[name]):
			return fs.SkipDir
		case skipped[name]:
		case entry.Type().IsRegular():
			found.add(name, sync.OnceValues(func() ([]byte, error) {
				content, err := readLimited(root, name)
				return clean(name, content), err
			}))
		case entry.Type() == fs.ModeSymlink:
			target, err := root.Readlink(name)
			found.links[name] = filepath.ToSlash(target)
			return err
		}
		return nil
	})
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%s: %w", folder, withoutPath(err)), root.Close())
	}
	return found.tree(), root, nil
}

func readLimited(root *os.Root, name string) ([]byte, error) {
	file, err := root.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	return content, withoutPath(err)
}

// listing collects the files and symbolic links of a folder or a commit.
type listing struct {
	shownAs string
	files   map[string]*File
	links   map[string]string
}

func newListing(shownAs string) *listing {
	return &listing{shownAs: shownAs, files: map[string]*File{}, links: map[string]string{}}
}

func (l *listing) add(name string, read func() ([]byte, error)) {
	l.files[name] = &File{Origin: path.Join(l.shownAs, name), Read: read}
}
