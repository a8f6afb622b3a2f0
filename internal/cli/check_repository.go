package cli

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/check"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/top"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/remote/sops"
)

// checkInputs is what check has read: one input for each cluster, and what it had to leave out.
type checkInputs struct {
	inputs []*check.Input
	left   check.Report
	faults []error
}

// isRepository reports whether the paths are one folder that is a Flux repository, or is in one.
func (f *checkFlags) isRepository(command *cobra.Command, paths []string) bool {
	if len(paths) != 1 || f.asFiles {
		return false
	}
	if info, err := os.Stat(paths[0]); err != nil || !info.IsDir() {
		return false
	}
	files, closer, err := tree.FromWorkTree(command.Context(), paths[0], "")
	if err != nil {
		// Reading it as files says why.
		return false
	}
	defer closer.Close()
	return f.repository.root != "" || top.HasFlux(files) || filepath.Clean(top.Above(paths[0], files)) != filepath.Clean(paths[0])
}

// readRepository builds every cluster of a repository. Of a folder inside it, it takes the ExternalSecrets and PushSecrets from there.
func (f *checkFlags) readRepository(command *cobra.Command, folder string) (read checkInputs, err error) {
	space := &workspace{}
	defer space.close()
	f.repository.path, f.repository.render.options.Delimiters = folder, f.delimiters
	if err := f.repository.open(command, space); err != nil {
		return read, err
	}
	near, reached := space.options.Near, map[string]bool{}
	for roots := []string{space.options.Root}; len(roots) > 0; roots = roots[1:] {
		options := space.options
		options.Root = roots[0]
		repository, err := loadRepository(command, options)
		if several, ambiguous := errors.AsType[*repo.RootsError](err); ambiguous {
			roots = append(roots, several.Candidates...)
			continue
		} else if err != nil {
			return read, err
		}
		if repository.MissesAllPaths() && f.repository.root == "" {
			command.PrintErrln("note: the files are checked as they are written")
			return f.readFiles(command, []string{folder}), nil
		}
		command.PrintErrf("note: building %q as the root of a Flux repository\n", repository.Root)
		read.addRepository(repository, options, f.namespace)
		for _, name := range repository.ReadFiles() {
			reached[name] = true
		}
	}
	for _, name := range space.options.Files.Names() {
		if reached[name] || !isIn(name, near) || sops.FormatOf(name) != sops.YAML {
			continue
		}
		// What no build needs may be anything.
		content, _ := space.options.Files.File(name).Read()
		if objects, _ := manifests.Parse(name, content); slices.ContainsFunc(objects, check.Concerns) {
			read.left.Skip(name, "no Kustomization that was built reaches it; --files checks it as it is written")
		}
	}
	return read, nil
}

func isIn(name, folder string) bool {
	return path.Clean(folder) == "." || strings.HasPrefix(name+"/", folder+"/")
}

func (c *checkInputs) addRepository(repository *repo.Repository, options repo.Options, namespace string) {
	byCluster, clusters := map[string][]manifests.Object{"": nil}, []string{""}
	for _, object := range options.Existing {
		byCluster[""] = append(byCluster[""], manifests.Object{Unstructured: object.DeepCopy(), Position: object.Position})
	}
	for _, unit := range repository.Units {
		if unit.Reason != "" {
			c.left.Skip(unit.ID.String(), fmt.Sprintf("it is %s: %s", unit.State, unit.Reason))
		}
		if unit.State == repo.Failed {
			c.left.Skip(unit.ID.String(), "it does not build")
			c.faults = append(c.faults, asError(slices.DeleteFunc(slices.Clone(unit.Findings), func(finding repo.Finding) bool {
				return finding.Severity != repo.Error || finding.Check != repo.BuildCheck
			})))
		}
		for _, object := range unit.Objects {
			id, found := object.ID(), manifests.Object{Unstructured: object.Shown}
			if id.Group == "" && id.Kind == v1.SecretKind {
				// Stores log in with it, and no finding shows a value.
				found.Unstructured = object.Real
			}
			if check.Concerns(found) {
				found.Position = object.Position("")
				isUser := strings.HasSuffix(id.Kind, "Secret")
				if isUser && !isIn(repository.Root, options.Near) && !isIn(options.Near, repository.Root) && !isIn(found.Position.File, options.Near) && !isIn(unit.Path, options.Near) {
					continue
				}
			}
			if _, known := byCluster[id.Cluster]; !known {
				clusters = append(clusters, id.Cluster)
			}
			found.Unstructured = found.DeepCopy()
			byCluster[id.Cluster] = append(byCluster[id.Cluster], found)
		}
	}
	for _, cluster := range clusters {
		c.inputs = append(c.inputs, check.FromFiles(withoutCopies(byCluster[cluster]), namespace))
	}
}

// withoutCopies gives once what several Kustomizations apply, or it would seem to clash with itself.
func withoutCopies(objects []manifests.Object) []manifests.Object {
	seen := map[string]bool{}
	return slices.DeleteFunc(objects, func(object manifests.Object) bool {
		key := fmt.Sprintln(object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName(), object.Object["spec"])
		defer func() { seen[key] = true }()
		return seen[key]
	})
}

// readFiles leaves out the patches and templates in the folders that it is given.
func (f *checkFlags) readFiles(command *cobra.Command, paths []string) (read checkInputs) {
	objects, faults := manifests.Read(paths, command.InOrStdin())
	if len(objects) == 0 {
		return checkInputs{faults: append(faults, fmt.Errorf("no Kubernetes object in %s", strings.Join(paths, ", ")))}
	}
	fragments := check.Fragments{}
	isFragment := func(file string, matters bool) bool {
		reason := fragments.Reason(file)
		if reason == "" || slices.Contains(paths, file) {
			return false
		}
		if matters {
			read.left.Skip(file, reason)
		}
		return true
	}
	objects = slices.DeleteFunc(objects, func(object manifests.Object) bool { return isFragment(object.Position.File, check.Concerns(object)) })
	read.faults = slices.DeleteFunc(faults, func(err error) bool {
		placed, ok := errors.AsType[*manifests.Error](err)
		return ok && isFragment(placed.File, true)
	})
	read.inputs = []*check.Input{check.FromFiles(objects, f.namespace)}
	return read
}
