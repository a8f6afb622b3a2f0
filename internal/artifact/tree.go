package artifact

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"syscall"
	"time"
)

// Tree is the files of an artifact, as a read-only fs.FS. It is safe for concurrent use.
type Tree struct {
	nodes map[string]*node
	size  int64
}

func newTree() *Tree { return &Tree{nodes: map[string]*node{".": {name: ".", folder: true}}} }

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
	added := &node{name: path.Base(name), folder: folder}
	t.nodes[name], parent.children = added, append(parent.children, fs.FileInfoToDirEntry(added))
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
	return &handle{node: found, content: bytes.NewReader(found.data), unread: found.children}, nil
}

// node is a file or a folder, and its own fs.FileInfo.
type node struct {
	name     string
	folder   bool
	data     []byte
	children []fs.DirEntry
}

func (n *node) Name() string       { return n.name }
func (n *node) Size() int64        { return int64(len(n.data)) }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) IsDir() bool        { return n.folder }
func (n *node) Sys() any           { return nil }

func (n *node) Mode() fs.FileMode {
	if n.folder {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

type handle struct {
	node    *node
	content *bytes.Reader
	unread  []fs.DirEntry
}

func (h *handle) Stat() (fs.FileInfo, error) { return h.node, nil }
func (h *handle) Close() error               { return nil }

func (h *handle) Read(buffer []byte) (int, error) {
	if h.node.folder {
		return 0, &fs.PathError{Op: "read", Path: h.node.name, Err: syscall.EISDIR}
	}
	return h.content.Read(buffer)
}

func (h *handle) ReadDir(count int) ([]fs.DirEntry, error) {
	switch {
	case !h.node.folder:
		return nil, &fs.PathError{Op: "readdir", Path: h.node.name, Err: syscall.ENOTDIR}
	case count > 0 && len(h.unread) == 0:
		return nil, io.EOF
	case count <= 0 || count > len(h.unread):
		count = len(h.unread)
	}
	entries := slices.Clone(h.unread[:count])
	h.unread = h.unread[count:]
	return entries, nil
}
