// Package memfile opens the files and folders of a file system that is held in memory.
package memfile

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// Open gives a file with this content or, if info says so, a folder with these entries.
func Open(info fs.FileInfo, content []byte, entries []fs.DirEntry) fs.ReadDirFile {
	return &handle{info: info, content: bytes.NewReader(content), unread: entries}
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
