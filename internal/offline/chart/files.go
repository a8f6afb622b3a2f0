package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"

	"inlay.dev/inlay/internal/plaintext"
)

// The limits hold for a chart together with its subcharts. Helm's own start anew in each nested archive.
const maxSize, maxFiles, maxNesting = 100 << 20, 20_000, 10

var (
	errTooLarge = fmt.Errorf("unpacked, it is larger than the limit of %d MiB or %d files", maxSize>>20, maxFiles)
	errTooDeep  = fmt.Errorf("its subcharts are nested more than %d deep", maxNesting)

	packedSubchart = regexp.MustCompile(`^(?:charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)
	// readByHelm matches the files that are YAML or templates, and not data whose bytes a template may copy.
	readByHelm = regexp.MustCompile(`^(?:charts/[^/]+/)*(?:(?:Chart|requirements)\.(?:yaml|lock)|values\.(?:yaml|schema\.json)|crds/.*)$`)
)

// files are those of one chart, with its subcharts unpacked. They never reach a disk.
type files struct {
	content     map[string][]byte
	size, count int64
}

func newFiles() *files { return &files{content: map[string][]byte{}} }

func (f *files) spend(size int64) error {
	if f.size, f.count = f.size+min(size, maxSize+1), f.count+1; f.size > maxSize || f.count > maxFiles {
		return errTooLarge
	}
	return nil
}

func (f *files) add(name string, content []byte) error {
	switch {
	case strings.Count("/"+name, "/charts/") > maxNesting:
		return errTooDeep
	case packedSubchart.MatchString(name):
		return f.unpack(strings.TrimSuffix(name, ".tgz")+"/", content)
	case readByHelm.MatchString(name):
		content = plaintext.Decode(content)
	}
	f.content[name] = bytes.TrimPrefix(content, []byte("\ufeff"))
	return nil
}

func (f *files) unpack(prefix string, archive []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return errors.New("it is no gzip archive")
	}
	// This bounds the headers too, which the reader may pass over without end.
	entries := tar.NewReader(io.LimitReader(unzipped, 2*maxSize))
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("its archive is damaged: %w", err)
		}
		if err := f.spend(max(header.Size, 0)); err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		top, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/")
		if name = path.Clean(name); top == "" || top == ".." || name == "." || !fs.ValidPath(name) {
			return fmt.Errorf("its archive has the path %.100q, which is outside the chart's folder", header.Name)
		}
		content := make([]byte, header.Size)
		if _, err := io.ReadFull(entries, content); err != nil {
			return fmt.Errorf("its archive is damaged: %w", err)
		}
		if err := f.add(prefix+name, content); err != nil {
			return err
		}
	}
}

// read takes a folder as helm package would.
func (f *files) read(prefix string, source fs.FS, folder string) error {
	// Most charts have no such file.
	text, _ := fs.ReadFile(source, path.Join(folder, ignore.HelmIgnore))
	rules, err := ignore.Parse(bytes.NewReader(plaintext.Decode(text)))
	if err != nil {
		return fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	return fs.WalkDir(source, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == folder {
			return err
		}
		inner := strings.TrimPrefix(name, folder+"/")
		info, err := entry.Info()
		switch ignored := err == nil && rules.Ignore(inner, info); {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case err != nil || ignored || entry.IsDir():
			return err
		}
		content, err := fs.ReadFile(source, name)
		if err = errors.Join(err, f.spend(int64(len(content)))); err != nil {
			return err
		}
		return f.add(prefix+inner, content)
	})
}
