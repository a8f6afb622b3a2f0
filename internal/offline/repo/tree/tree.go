// Package tree holds the files of a folder, a Git commit or a generated artifact, and reads each at most once.
//
// A Tree never changes. Those that are derived from one share its files.
package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"inlay.dev/inlay/internal/flux/memfile"
)

const (
	maxFileSize = 64 << 20
	maxFiles    = 1_000_000
)

var (
	errTooLarge = fmt.Errorf("is larger than the limit of %d MiB", maxFileSize>>20)
	errTooMany  = fmt.Errorf("it has more than the limit of %d files", maxFiles)
)

// File is a file's content, and what the user knows it as.
type File struct {
	// Origin is the path to show in messages. It is empty for a file that is made up.
	Origin string
	// IsLink says that it is a symbolic link, or was reached through one.
	IsLink bool
	// Parts are the files that its content comes from: what a link leads to, or what was merged.
	Parts []*File
	// Read gives the content, which must not be changed.
	Read func() ([]byte, error)
}

// NewFile makes a file that is in memory.
func NewFile(origin string, content []byte) *File {
	return &File{Origin: origin, Read: func() ([]byte, error) { return content, nil }}
}

// Tree is a read-only fs.FS. As in Git, a folder exists only if it has a file. It is safe for concurrent use.
type Tree struct {
	files map[string]*File
	// unlisted files can be opened, and no folder lists them.
	unlisted map[string]bool
	folders  func() map[string][]fs.DirEntry
}

// New takes over files, whose keys are clean paths.
func New(files map[string]*File) *Tree { return newTree(files, nil) }

func newTree(files map[string]*File, unlisted map[string]bool) *Tree {
	t := &Tree{files: files, unlisted: unlisted}
	t.folders = sync.OnceValue(t.index)
	return t
}

func (t *Tree) index() map[string][]fs.DirEntry {
	folders, listed := map[string][]fs.DirEntry{".": nil}, map[string]bool{".": true}
	for file := range t.files {
		for name := file; !listed[name]; name = path.Dir(name) {
			entries := folders[path.Dir(name)]
			if !t.unlisted[file] {
				entries, listed[name] = append(entries, fs.FileInfoToDirEntry(memfile.Info(name, name != file))), true
			}
			folders[path.Dir(name)] = entries
		}
	}
	for _, entries := range folders {
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	}
	return folders
}

// File gives nil if there is no such file.
func (t *Tree) File(name string) *File { return t.files[name] }

// IsFolder reports whether there is such a folder.
func (t *Tree) IsFolder(name string) bool {
	_, found := t.folders()[name]
	return found
}

// Folders gives every folder, in no order.
func (t *Tree) Folders() iter.Seq[string] { return maps.Keys(t.folders()) }

// Names lists the files in order, apart from those that .krmignore hides.
func (t *Tree) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.files)), func(name string) bool { return t.unlisted[name] })
}

// AllNames lists the files in order, hidden or not.
func (t *Tree) AllNames() []string { return slices.Sorted(maps.Keys(t.files)) }

// Select gives the files for which rename gives a path, under that path.
func (t *Tree) Select(rename func(name string) (string, bool)) *Tree {
	files, unlisted := map[string]*File{}, map[string]bool{}
	for name, file := range t.files {
		if renamed, kept := rename(name); kept {
			if files[renamed] = file; t.unlisted[name] {
				unlisted[renamed] = true
			}
		}
	}
	return newTree(files, unlisted)
}

// Sub gives the tree of a folder.
func (t *Tree) Sub(folder string) *Tree {
	if folder == "." {
		return t
	}
	return t.Select(func(name string) (string, bool) { return strings.CutPrefix(name, folder+"/") })
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	if t.files[name] == nil && !t.IsFolder(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return memfile.Info(name, t.files[name] == nil), nil
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) (content []byte, err error) {
	switch file := t.files[name]; {
	case file != nil:
		content, err = file.Read()
	case t.IsFolder(name):
		err = syscall.EISDIR
	default:
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return bytes.Clone(content), nil
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	if t.files[name] == nil && t.IsFolder(name) {
		return memfile.Open(memfile.Info(name, true), nil, t.folders()[name]), nil
	}
	content, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return memfile.Open(memfile.Info(name, false), content, nil), nil
}

// withoutPath drops the path from an error of the file system, since messages give their own.
func withoutPath(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err
	}
	return err
}
