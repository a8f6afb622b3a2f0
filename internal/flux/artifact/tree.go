package artifact

import (
	"errors"
	"io/fs"
	"iter"
	"path"

	"inlay.dev/inlay/internal/flux/memfile"
)

// Tree is the files of an artifact, as a read-only fs.FS. It is safe for concurrent use.
type Tree struct {
	nodes map[string]*node
	size  int64
}

func newTree() *Tree { return &Tree{nodes: map[string]*node{".": {folder: true}}} }

// add gives the node at a path, and makes it and the folders above it where they are missing.
func (t *Tree) add(name string, folder bool) (*node, error) {
	if known := t.nodes[name]; known != nil {
		if known.folder != folder {
			return nil, errors.New("its path names both a file and a folder")
		}
		return known, nil
	}
	parent, err := t.add(path.Dir(name), true)
	if err != nil {
		return nil, err
	}
	added := &node{folder: folder}
	t.nodes[name], parent.children = added, append(parent.children, fs.FileInfoToDirEntry(memfile.Info(name, folder)))
	t.size += int64(len(name))
	return added, nil
}

// Files gives each file's path and content, in no order. The content must not be changed.
func (t *Tree) Files() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for name, file := range t.nodes {
			if !file.folder && !yield(name, file.data) {
				return
			}
		}
	}
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	found := t.nodes[name]
	if found == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return memfile.Open(memfile.Info(name, found.folder), found.data, found.children), nil
}

// node is a file or a folder.
type node struct {
	folder   bool
	data     []byte
	children []fs.DirEntry
}
