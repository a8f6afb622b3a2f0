// Package top finds the folder that a Flux repository's paths start from.
package top

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// samples is how many files are parsed. They are enough to tell one folder from another, and every run pays for them.
const samples = 32

// Above gives folder, or the one above it in which most of the Kustomizations' paths exist, up to Git's top. files are those of folder.
// With no Git, it goes up only where a path leads back to folder.
func Above(folder string, files *tree.Tree) string {
	start, err := filepath.Abs(folder)
	if err != nil {
		return folder
	}
	candidates, inGit := upToGit(start)
	if len(candidates) == 1 {
		return folder
	}
	for i, scanned := range candidates {
		paths := pathsIn(files)
		if i > 0 {
			paths = pathsOnDisk(scanned)
		}
		best, most := 0, 0
		for steps, candidate := range candidates {
			found := slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !isFolder(filepath.Join(candidate, name)) })
			leadsBack := slices.ContainsFunc(found, func(name string) bool { return overlap(filepath.Join(candidate, name), start) })
			if len(found) > most && (inGit || leadsBack) {
				best, most = steps, len(found)
			}
		}
		if most > 0 || !inGit {
			return filepath.Join(folder, strings.Repeat("../", best))
		}
	}
	return folder
}

// Below gives the subfolder that an artifact is pushed from: one that has all Kustomizations and their paths, where the top has none of the paths.
func Below(files *tree.Tree) (folder string, found bool) {
	paths, names := pathsIn(files), holders(files, kustomizev1.GroupVersion.Group+"/v")
	if len(paths) == 0 || slices.ContainsFunc(paths, files.IsFolder) {
		return "", false
	}
	for folder = path.Dir(names[0]); folder != "."; folder = path.Dir(folder) {
		missing := slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return files.IsFolder(path.Join(folder, name)) })
		if 2*len(missing) < len(paths) && !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, folder+"/") }) {
			return folder, true
		}
	}
	return "", false
}

// HasFlux reports whether a file, even a broken one, has a Flux Kustomization, a ResourceSet or a FluxInstance.
func HasFlux(files *tree.Tree) bool {
	return len(holders(files, kustomizev1.GroupVersion.Group+"/v", "fluxcd.controlplane.io/v", "flux-instance")) > 0
}

// HasArgo reports whether a file has an Application of Argo CD, or a set of them.
func HasArgo(files *tree.Tree) bool {
	return slices.ContainsFunc(objectsIn(files, holders(files, "argoproj.io/v")), func(object manifests.Object) bool {
		return object.GroupVersionKind().Group == "argoproj.io" && strings.HasPrefix(object.GetKind(), "Application")
	})
}

// upToGit lists a folder and those above it, up to the top of its Git work tree or else of the file system.
func upToGit(folder string) (folders []string, inGit bool) {
	for ; ; folder = filepath.Dir(folder) {
		_, err := os.Lstat(filepath.Join(folder, ".git"))
		if folders = append(folders, folder); err == nil || folder == filepath.Dir(folder) {
			return folders, err == nil
		}
	}
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// overlap reports whether one folder is the other, or inside it.
func overlap(a, b string) bool {
	a, b = a+string(filepath.Separator), b+string(filepath.Separator)
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// holders lists the YAML files that have one of the words.
func holders(files *tree.Tree, words ...string) []string {
	return slices.DeleteFunc(files.Names(), func(name string) bool {
		if sops.FormatOf(name) != sops.YAML {
			return true
		}
		// A build that needs a file says why it cannot be read.
		content, _ := files.File(name).Read()
		content = plaintext.Decode(content)
		return !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(content, []byte(word)) })
	})
}

// objectsIn parses a sample of the files.
func objectsIn(files *tree.Tree, names []string) (objects []manifests.Object) {
	for i := 0; i < len(names); i += 1 + len(names)/samples {
		content, _ := files.File(names[i]).Read()
		found, _ := manifests.Parse(names[i], content)
		objects = append(objects, found...)
	}
	return objects
}

// pathsIn leaves out the top itself, which every folder has, and cuts a path before its first variable.
func pathsIn(files *tree.Tree) (paths []string) {
	for _, object := range objectsIn(files, holders(files, kustomizev1.GroupVersion.Group+"/v")) {
		written, _, _ := unstructured.NestedString(object.Object, "spec", "path")
		if fixed, _, found := strings.Cut(written, "${"); found {
			written, _ = path.Split(fixed)
		}
		if folder := build.Folder(written); folder != "." && object.GroupVersionKind().Group == kustomizev1.GroupVersion.Group {
			paths = append(paths, folder)
		}
	}
	return paths
}

func pathsOnDisk(folder string) []string {
	files, closer, err := tree.FromDisk(folder, "")
	if err != nil {
		// The user did not ask for this folder.
		return nil
	}
	defer closer.Close()
	return pathsIn(files)
}
