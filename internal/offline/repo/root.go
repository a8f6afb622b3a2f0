package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/konfig"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// ErrNoRoot means that the root is not there, or holds nothing to build.
var ErrNoRoot = errors.New("no Kubernetes manifests")

// RootsError means that no root was given, and several folders could be it.
type RootsError struct{ Candidates []string }

func (e *RootsError) Error() string {
	return "several folders could be the root; name one:\n  --root " + strings.Join(e.Candidates, "\n  --root ")
}

// createRoot makes the first Unit.
func (l *loader) createRoot(ctx context.Context) error {
	if l.folder = l.options.Root; l.folder == "" {
		roots := nearest(l.roots(), cmp.Or(l.options.Near, "."))
		if len(roots) > 1 {
			return &RootsError{Candidates: roots}
		}
		l.folder = roots[0]
	}
	if !l.scan.files.IsFolder(l.folder) {
		return fmt.Errorf("%w in %s: it is no folder, or is empty or excluded from the source", ErrNoRoot, l.folder)
	}
	position := manifests.Position{File: l.folder}
	if name, found := build.KustomizationIn(l.scan.files, l.folder); found {
		position = manifests.Position{File: name, Line: 1}
	} else if entries := l.scan.rootEntries(l.folder); len(entries) > 0 {
		l.rootFiles = map[string][]byte{path.Join(l.folder, konfig.DefaultKustomizationFileName()): kustomizationOf(entries...)}
	} else {
		return fmt.Errorf("%w in %s", ErrNoRoot, l.folder)
	}

	// It has the name that Flux gives it. Whether it decrypts is not known, so it does.
	definition := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": kustomizev1.GroupVersion.String(), "kind": kustomizev1.KustomizationKind,
		"metadata": map[string]any{"name": homeNamespace, "namespace": homeNamespace},
		"spec": map[string]any{
			"path": "./" + l.folder, "prune": true, "sourceRef": map[string]any{"kind": gitKind, "name": homeNamespace},
			"decryption": map[string]any{"provider": "sops"},
		},
	}}
	if instance, found := l.rootInstance(); found {
		definition = instance.patched(ctx, definition)
	}
	object := l.newObject(definition, definition, "", homeNamespace)
	object.origin = fixed(position)
	l.root = &Unit{Definition: object, key: object.key}
	return nil
}

// patched gives the root's Kustomization with the instance's patches for it, or as it is if they do not apply.
func (i instance) patched(ctx context.Context, definition *unstructured.Unstructured) *unstructured.Unstructured {
	var settings struct {
		Kustomize struct {
			Patches []fluxkustomize.Patch `json:"patches"`
		} `json:"kustomize"`
	}
	content, err := json.Marshal(definition.Object)
	if err != nil || decode(i.settings, &settings) != nil {
		return definition
	}
	patches := slices.DeleteFunc(settings.Kustomize.Patches, func(patch fluxkustomize.Patch) bool {
		return patch.Target == nil || patch.Target.Kind != kustomizev1.KustomizationKind
	})
	if len(patches) == 0 {
		return definition
	}
	result, err := build.Build(ctx, build.Input{
		Kustomization: &kustomizev1.Kustomization{Spec: kustomizev1.KustomizationSpec{Patches: patches}},
		Files:         tree.New(map[string]*tree.File{"sync.yaml": tree.NewFile("", content)}),
	})
	if err != nil || len(result.Objects) != 1 {
		return definition
	}
	return result.Objects[0]
}

// rootEntries lists what to build of a root that has no kustomization file: the manifests and packages that stand alone.
// It leaves out other YAML, charts, and what another entry or a Kustomization in another entry leads to.
func (s *scanner) rootEntries(root string) (kept []string) {
	// A tree's own folder can always be listed.
	entries, _ := build.ManifestsUnder(s.files, root)
	entries = slices.DeleteFunc(entries, func(entry string) bool { return !s.standsAlone(path.Join(root, entry), root) })
	// users has, for each file, the entries that lead to it.
	users := map[string][]string{}
	for _, entry := range entries {
		own := s.reach(path.Join(root, entry))
		claims, _ := s.claims(slices.Sorted(maps.Keys(own)))
		for _, claim := range claims {
			maps.Copy(own, s.closure(claim.entries, nil))
		}
		for name := range own {
			users[name] = append(users[name], entry)
		}
	}
	for _, entry := range entries {
		name := path.Join(root, entry)
		if file, isPackage := build.KustomizationIn(s.files, name); isPackage {
			name = file
		}
		if len(users[name]) == 1 {
			kept = append(kept, entry)
		}
	}
	if len(kept) == 0 {
		// They lead to one another.
		return entries
	}
	return kept
}

func (s *scanner) standsAlone(name, root string) bool {
	if file, isPackage := build.KustomizationIn(s.files, name); isPackage {
		return !s.kustomization(file).isComponent
	}
	if s.inChart(name, root) {
		return false
	}
	if _, err := s.files.File(name).Read(); err != nil {
		return true
	}
	return s.loader.parse(s.files.File(name)).isManifest()
}

func (s *scanner) inChart(name, root string) bool {
	folder := path.Dir(name)
	return s.files.File(path.Join(folder, "Chart.yaml")) != nil || folder != root && folder != "." && s.inChart(folder, root)
}

// findSuccessor gives the Kustomization among the root's objects that applies the root's folder, as that of flux bootstrap does.
func (w *snapshot) findSuccessor() *Object {
	for _, object := range w.root.built() {
		if object.is(kustomizev1.GroupVersion.Group, kustomizev1.KustomizationKind) && build.Folder(object.text("spec", "path")) == w.folder {
			parsed := parseDefinition(object)
			if parsed.err != nil || parsed.cluster != "" {
				continue
			}
			// It names the folder that it is in, so its source is this repository. Every source has a top folder, though.
			from := sourceOf(parsed.actual, "")
			if w.folder != "." {
				w.rootSources[from] = true
			}
			if w.source(from, 0).isWorkTree {
				return object
			}
		}
	}
	return nil
}
