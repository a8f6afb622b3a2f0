// Package memfile opens the files and folders of a file system that is held in memory.
package memfile

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"
	"time"
)

// Open gives a file with this content or, if info says so, a folder with these entries.
func Open(info fs.FileInfo, content []byte, entries []fs.DirEntry) fs.ReadDirFile {
	return &handle{info: info, content: bytes.NewReader(content), unread: entries}
}

// Info describes a file or folder that is in memory. It gives no size, which could take reading the file.
func Info(name string, folder bool) fs.FileInfo { return info{name, folder} }

type info struct {
	path   string
	folder bool
}

func (i info) Name() string     { return path.Base(i.path) }
func (i info) IsDir() bool      { return i.folder }
func (info) Size() int64        { return 0 }
func (info) ModTime() time.Time { return time.Time{} }
func (info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.folder {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

type handle struct {
	info    fs.FileInfo
	content *bytes.Reader
	unread  []fs.DirEntry
}

func (h *handle) Stat() (fs.FileInfo, error) { return h.info, nil }
func (h *handle) Close() error               { return nil }

func (h *handle) Read(buffer []byte) (int, error) {
	if h.info.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: h.info.Name(), Err: syscall.EISDIR}
	}
	return h.content.Read(buffer)
}

func (h *handle) ReadDir(count int) ([]fs.DirEntry, error) {
	switch {
	case !h.info.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: h.info.Name(), Err: syscall.ENOTDIR}
	case count > 0 && len(h.unread) == 0:
		return nil, io.EOF
	case count <= 0 || count > len(h.unread):
		count = len(h.unread)
	}
	entries := slices.Clone(h.unread[:count])
	h.unread = h.unread[count:]
	return entries, nil
}
