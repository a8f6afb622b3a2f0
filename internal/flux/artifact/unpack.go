package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
)

const maxPathLength = 4096

// Unpack reads a .tar.gz archive, within the default limits.
func Unpack(archive []byte) (*Tree, error) {
	return unpack(archive, Options{MaxSize: defaultMaxSize, MaxFiles: defaultMaxFiles})
}

func unpack(archive []byte, limits Options) (*Tree, error) {
	stream, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, damaged(err)
	}
	tree, entries := newTree(), tar.NewReader(stream)
	for count := 1; ; count++ {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return tree, nil
		}
		if err != nil {
			return nil, damaged(err)
		}
		if header.Size > limits.MaxSize-tree.size {
			return nil, fmt.Errorf("unpacked, %w", limits.tooLarge())
		}
		if err := unpackEntry(tree, header, entries); err != nil {
			return nil, fmt.Errorf("entry %.200q: %w", header.Name, err)
		}
		// An entry can repeat a path, or imply many folders.
		if max(count, len(tree.nodes)-1) > limits.MaxFiles {
			return nil, fmt.Errorf("it has more than the limit of %d files and folders", limits.MaxFiles)
		}
	}
}

func unpackEntry(tree *Tree, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	switch {
	case header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case len(name) > maxPathLength:
		return fmt.Errorf("its path is longer than the limit of %d bytes", maxPathLength)
	case !fs.ValidPath(name):
		return errors.New("its path leads out of the archive, or is not UTF-8")
	case header.Typeflag == tar.TypeDir:
		_, err := tree.add(name, true)
		return err
	case header.Typeflag != tar.TypeReg:
		return errors.New("is a link or a special file; an artifact may hold only files and folders")
	}
	file, err := tree.add(name, false)
	if err != nil {
		return err
	}
	file.data = make([]byte, header.Size)
	tree.size += header.Size
	if _, err := io.ReadFull(content, file.data); err != nil {
		return damaged(err)
	}
	return nil
}

func damaged(err error) error { return fmt.Errorf("it is not a whole .tar.gz archive: %w", err) }
