package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// mountPoint is where kustomize sees the source. At / a path that leads out of it would pass for one inside.
const mountPoint = "/.inlay-source"

var errOutside = errors.New("the path leads out of the source")

// view is the file system of one kustomize run. From each kustomization file that is read, it learns what the files
// named there are for, so it can decrypt them on their way to kustomize and refuse an address before it is called.
type view struct {
	// FileSystem is empty. It takes the calls that a build does not make.
	filesys.FileSystem

	ctx         context.Context
	source      fs.FS
	root        overlay
	decrypter   *decrypter
	allowRemote bool
	ownsSchema  bool

	roles map[string]role
	read  map[string]bool
	// undecrypted are the encrypted files that went into a ConfigMap.
	undecrypted []string
	// links says that a kustomization file ties objects together by rules of its own.
	links bool
	// refusal ends the run. It is kept here because kustomize drops some errors of reading.
	refusal error
}

func newView(ctx context.Context, input Input, root overlay, decrypter *decrypter) *view {
	return &view{
		FileSystem: filesys.MakeFsInMemory(),
		ctx:        ctx, source: input.Files, root: root, decrypter: decrypter, allowRemote: input.AllowRemoteBases,
		roles: map[string]role{}, read: map[string]bool{},
	}
}

// inSource gives the path within the source of one that kustomize uses.
func inSource(absolute string) (string, bool) {
	rest, found := strings.CutPrefix(path.Clean(absolute)+"/", mountPoint+"/")
	return path.Join(".", rest), found
}

func (v *view) CleanedAbs(absolute string) (filesys.ConfirmedDir, string, error) {
	name, inside := inSource(absolute)
	if !inside {
		clone, err := v.clone(absolute)
		if err != nil {
			return "", "", err
		}
		return clone.CleanedAbs(absolute)
	}
	info, err := fs.Stat(v.source, name)
	switch absolute = path.Clean(absolute); {
	case err != nil:
		return "", "", err
	case info.IsDir():
		return filesys.ConfirmedDir(absolute), "", nil
	default:
		return filesys.ConfirmedDir(path.Dir(absolute)), path.Base(absolute), nil
	}
}

func (v *view) ReadFile(absolute string) ([]byte, error) {
	if v.refusal == nil {
		v.refusal = context.Cause(v.ctx)
	}
	if v.refusal != nil {
		return nil, v.refusal
	}
	absolute = path.Clean(absolute)
	content, err := v.load(absolute)
	if err != nil {
		return nil, err
	}
	if content, err = v.prepare(absolute, content); err != nil {
		v.refusal = fmt.Errorf("%s: %w", strings.TrimPrefix(absolute, mountPoint+"/"), err)
	}
	return content, v.refusal
}

func (v *view) load(absolute string) ([]byte, error) {
	name, inside := inSource(absolute)
	if !inside {
		clone, err := v.clone(absolute)
		if err != nil {
			return nil, err
		}
		return clone.ReadFile(absolute)
	}
	content, err := fs.ReadFile(v.source, name)
	if err == nil {
		v.read[name] = true
	}
	if name == v.root.name {
		return v.root.content, nil
	}
	return content, err
}

func (v *view) prepare(absolute string, content []byte) (_ []byte, err error) {
	role := v.roles[absolute]
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(absolute)) {
		if v.decrypter.enabled {
			v.decrypter.origins.read(content)
		}
		// A file of this name can be listed as a plugin's configuration too.
		return content, errors.Join(v.checkPlugins(content), v.learn(path.Dir(absolute), content))
	}
	if role.text {
		// Of a file in UTF-16, or whose lines end in CR alone, kustomize would read the first document and drop the rest.
		if content = plaintext.Decode(content); !bytes.Contains(content, []byte("\n")) {
			content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
		}
	}
	if _, inside := inSource(absolute); !inside {
		// As in Flux, a remote base's files are decrypted only after kustomize.
		role.encrypted = ""
	} else if role.configMap && role.encrypted == "" && v.decrypter.enabled && sops.HoldsValue(string(content)) {
		v.undecrypted = append(v.undecrypted, absolute)
	}
	if content, err = v.decrypter.file(v.ctx, absolute, content, role); err != nil {
		return nil, err
	}
	if role.manifest {
		content = quoteLabels(content)
	}
	if role.text {
		return content, v.checkPlugins(content)
	}
	return content, nil
}

// readTooEarly reports whether a ConfigMap got a file encrypted that a later folder has named for decryption.
func (v *view) readTooEarly() bool {
	return slices.ContainsFunc(v.undecrypted, func(name string) bool { return v.roles[name].encrypted != "" })
}
