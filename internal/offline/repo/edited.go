package repo

import (
	"io/fs"
	"path"

	"inlay.dev/inlay/internal/flux/memfile"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// editedFiles is a tree with some files replaced or added. Folders do not list the added ones.
type editedFiles struct {
	*tree.Tree
	edits map[string][]byte
}

func (e *editedFiles) ReadFile(name string) ([]byte, error) {
	if content, edited := e.edits[name]; edited {
		return content, nil
	}
	return e.Tree.ReadFile(name)
}

func (e *editedFiles) Stat(name string) (fs.FileInfo, error) {
	if _, edited := e.edits[name]; edited || name == path.Dir(probeFile) {
		return memfile.Info(name, !edited), nil
	}
	return e.Tree.Stat(name)
}
