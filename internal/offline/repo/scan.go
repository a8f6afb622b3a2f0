package repo

import (
	"bytes"
	"path"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// scanner follows the kustomize resource graph without building. It serves where there is no build to ask:
// before the root is known, and below a Kustomization that failed. It passes over every fault.
type scanner struct {
	loader *loader
	files  *tree.Tree
	named  memo[string, kustomizationFile]
}

type kustomizationFile struct {
	isComponent bool
	references  []string
}

func (s *scanner) kustomization(name string) kustomizationFile {
	return s.named.get(name, func() kustomizationFile {
		var file types.Kustomization
		content, _ := s.files.ReadFile(name)
		_ = yaml.Unmarshal(plaintext.Decode(content), &file)
		return kustomizationFile{file.Kind == types.ComponentKind, build.References(&file)}
	})
}

// reach gives the files that building these files and folders would read.
func (s *scanner) reach(entries ...string) map[string]bool {
	reached, entered := map[string]bool{}, map[string]bool{}
	for len(entries) > 0 {
		entry := entries[0]
		if entries = entries[1:]; s.files.File(entry) != nil {
			reached[entry] = true
		}
		if entered[entry] || !s.files.IsFolder(entry) {
			continue
		}
		entered[entry] = true
		var inner []string
		if name, found := build.KustomizationIn(s.files, entry); found {
			reached[name], inner = true, s.kustomization(name).references
		} else {
			inner, _ = build.ManifestsUnder(s.files, entry)
		}
		for _, reference := range inner {
			entries = append(entries, path.Join(entry, reference))
		}
	}
	return reached
}

// find gives the objects in those of the files that are YAML and hold one of the words.
func (s *scanner) find(names []string, words ...string) (found []manifests.Object) {
	for _, name := range names {
		if sops.FormatOf(name) != sops.YAML {
			continue
		}
		file := s.loader.parse(s.files.File(name))
		text := plaintext.Decode(file.content)
		if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
			for _, object := range file.objects() {
				found = append(found, manifests.Object{Unstructured: object.Unstructured, Position: manifests.Position{File: name, Line: object.Position.Line}})
			}
		}
	}
	return found
}

// claim is a Flux Kustomization as a file has it, whose folder is in the tree.
type claim struct {
	file, folder string
	entries      []string
}

// entriesOf gives what a Kustomization builds: its folder, and its components.
func entriesOf(folder string, components []string) []string {
	entries := []string{folder}
	for _, component := range components {
		entries = append(entries, path.Join(folder, component))
	}
	return entries
}

// claims also lists the files that have a Flux Kustomization of any source.
func (s *scanner) claims(names []string) (claims []claim, files []string) {
	for _, object := range s.find(names, kustomizev1.GroupVersion.String()) {
		if idOf(object.Unstructured, "").withName("").withNamespace("") != kustomizationID("", "", "") {
			continue
		}
		files = append(files, object.Position.File)
		specPath, _, _ := unstructured.NestedString(object.Object, "spec", "path")
		source, _, _ := unstructured.NestedString(object.Object, "spec", "sourceRef", "name")
		kind, _, _ := unstructured.NestedString(object.Object, "spec", "sourceRef", "kind")
		components, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "components")
		isHome := source == homeNamespace && s.loader.options.Sources[v1.ObjectReference{Kind: kind, Namespace: homeNamespace, Name: source}] == nil
		// Every source has a top folder, so that one says nothing about which source is meant.
		if folder := build.Folder(specPath); s.files.IsFolder(folder) && (folder != "." || specPath != "" && isHome) {
			claims = append(claims, claim{object.Position.File, folder, entriesOf(folder, components)})
		}
	}
	return claims, slices.Compact(files)
}

// closure gives what the entries reach, and what the Flux Kustomizations in those files do in turn.
// further, if set, gives more entries for each file.
func (s *scanner) closure(entries []string, further func(name string) []string) map[string]bool {
	all := map[string]bool{}
	for len(entries) > 0 {
		var fresh []string
		for name := range s.reach(entries...) {
			if !all[name] {
				all[name], fresh = true, append(fresh, name)
			}
		}
		claims, _ := s.claims(fresh)
		entries = nil
		for _, claim := range claims {
			entries = append(entries, claim.entries...)
		}
		for i := 0; further != nil && i < len(fresh); i++ {
			entries = append(entries, further(fresh[i])...)
		}
	}
	return all
}

// wouldRead gives the files that a Kustomization which is not whole, and its children, would read.
func (w *snapshot) wouldRead(unit *Unit) (files []*tree.File) {
	if unit.parsed == nil {
		return nil
	}
	spec, scan := unit.parsed.actual.Spec, w.scan
	folder := build.Folder(spec.Path)
	if unit.plan.files != nil {
		scan = &scanner{loader: w.loader, files: unit.plan.files}
	} else if folder == "." {
		return nil
	}
	for name := range scan.closure(entriesOf(folder, spec.Components), nil) {
		files = append(files, scan.files.File(name))
	}
	return files
}

func isBelow(name, folder string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }
