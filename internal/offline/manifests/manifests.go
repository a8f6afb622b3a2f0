// Package manifests reads Kubernetes objects from files, folders and standard input, and remembers where each one stands.
//
// It reads values as kubectl does. Its errors never quote a file's content, which may be a Secret's.
package manifests

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/plaintext"
)

// maxFileSize leaves room for a large cluster's objects in one List.
const maxFileSize = 64 << 20

// Stdin is the path that stands for standard input.
const Stdin = "-"

var typeField = regexp.MustCompile(`\b(?:apiVersion|kind)\W?\s*:`)

// Position is a place in a file. Line counts from 1, and is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error is a fault at a place in a file.
type Error struct {
	Position
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Position, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Object is an object and where it starts.
type Object struct {
	*unstructured.Unstructured
	Position Position
}

// Read gives the objects in files, in folders at any depth, and for Stdin in stdin. It goes on after a fault, so it can give both.
func Read(paths []string, stdin io.Reader) (objects []Object, faults []error) {
	seen := map[string]bool{}
	for _, path := range paths {
		files, errs := list(path)
		faults = append(faults, errs...)
		for _, file := range files {
			if seen[filepath.Clean(file)] {
				continue
			}
			seen[filepath.Clean(file)] = true
			name, data, err := readFile(file, stdin)
			if err != nil {
				faults = append(faults, err)
				continue
			}
			found, errs := Parse(name, data)
			if file != path && len(found) == 0 && !typeField.Match(plaintext.Decode(data)) {
				// A folder also has the settings of other tools, such as JSON with comments.
				continue
			}
			objects, faults = append(objects, found...), append(faults, errs...)
		}
	}
	return objects, faults
}

// list gives a folder's YAML and JSON files, leaving out hidden ones. Any other path stands for itself.
func list(path string) (files []string, faults []error) {
	if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	// The function records every error and returns none.
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		switch {
		case err != nil:
			faults = append(faults, fileError(file, err))
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			// A pipe would block, and a link to a folder could lead to a cycle.
			if info, err := os.Stat(file); err != nil || info.Mode().IsRegular() {
				files = append(files, file)
			}
		}
		return nil
	})
	return files, faults
}

func readFile(path string, stdin io.Reader) (name string, data []byte, err error) {
	name, source := "<stdin>", stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return path, nil, fileError(path, err)
		}
		defer file.Close()
		name, source = path, file
	}
	data, err = io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if len(data) > maxFileSize {
		err = fmt.Errorf("is larger than the limit of %d MiB", maxFileSize>>20)
	}
	if err != nil {
		return name, nil, fileError(name, err)
	}
	return name, data, nil
}

func fileError(name string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return &Error{Position{File: name}, err}
}
