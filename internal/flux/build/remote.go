package build

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	securefs "github.com/fluxcd/pkg/kustomize/filesys"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// ErrRemote means that a build needs a download or a clone, and may make none.
var ErrRemote = errors.New("remote bases are not allowed")

var (
	// remoteAddress matches what kustomize downloads or clones.
	remoteAddress = regexp.MustCompile(`(?i)^(git::)?(https?:|(ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:])`)
	localClone    = regexp.MustCompile(`(?i)^(git::)?file://`)
	// login matches the user and password in an address.
	login = regexp.MustCompile(`://[^/\s]*@`)
)

// IsRemote reports whether kustomize would download or clone what a kustomization file names.
func IsRemote(reference string) bool {
	return remoteAddress.MatchString(reference) && !localClone.MatchString(reference)
}

// WithoutLogin takes the user and password out of an address.
func WithoutLogin(address string) string { return login.ReplaceAllString(address, "://") }

// checkReference must run before kustomize follows a reference, since downloads and clones bypass the file system.
func (v *view) checkReference(reference string) error {
	switch {
	case localClone.MatchString(reference):
		return fmt.Errorf("%q: %w", reference, errOutside)
	case !v.allowRemote && remoteAddress.MatchString(reference):
		return fmt.Errorf("%q is not in the source, and %w", WithoutLogin(reference), ErrRemote)
	}
	return v.checkPlugins([]byte(reference))
}

// pluginFiles are the fields in which kustomize's built-in generators and transformers name files.
type pluginFiles struct {
	types.KvPairSources `json:",inline"`

	Path           string   `json:"path"`
	Paths          []string `json:"paths"`
	TargetFilePath string   `json:"targetFilePath"`
	Replacements   []struct {
		Path string `json:"path"`
	} `json:"replacements"`
}

// checkPlugins checks the references of the built-in generators and transformers that a text configures, if any.
func (v *view) checkPlugins(text []byte) (err error) {
	// Parsing every file twice would slow a build by a fifth. Only an escape could spell the word in another way.
	if v.allowRemote || !bytes.Contains(text, []byte(konfig.BuiltinPluginApiVersion)) && !bytes.Contains(text, []byte(`\`)) {
		return nil
	}
	check := func(reference string, _ role) { err = cmp.Or(err, v.checkReference(reference)) }
	// What does not parse configures nothing.
	documents, _ := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
	for _, document := range documents {
		if document.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			continue
		}
		var files pluginFiles
		if config, err := document.AsYAML(); err != nil || yaml.Unmarshal(config, &files) != nil {
			return errors.New("a built-in generator or transformer has a path that is not a string")
		}
		generatorFiles(files.KvPairSources, check)
		for _, replacement := range files.Replacements {
			check(replacement.Path, role{})
		}
		for _, reference := range append(files.Paths, files.Path, files.TargetFilePath) {
			check(reference, role{})
		}
	}
	return err
}

// clone gives the folder, and no more of the disk, into which kustomize cloned the remote base that holds a path.
func (v *view) clone(absolute string) (filesys.FileSystem, error) {
	if !v.allowRemote {
		return nil, errOutside
	}
	prefix, err := securefs.TmpConfirmedDirPrefix()
	rest, found := strings.CutPrefix(path.Clean(absolute), prefix)
	if err != nil || !found {
		return nil, errOutside
	}
	random, _, _ := strings.Cut(rest, "/")
	return securefs.MakeFsOnDiskSecure(prefix + random)
}

// RemoveAll is how kustomize removes a clone.
func (v *view) RemoveAll(absolute string) error {
	clone, err := v.clone(absolute)
	if err != nil {
		return err
	}
	return clone.RemoveAll(absolute)
}
