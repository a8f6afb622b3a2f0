package repo

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

var topLevelType = regexp.MustCompile(`(?m)^\W*(?:apiVersion|kind)"?:`)

// parsedFile is a file as it is written, before any build.
type parsedFile struct {
	content []byte
	parse   func() ([]manifests.Object, []error)
}

func (f *parsedFile) objects() []manifests.Object {
	objects, _ := f.parse()
	return objects
}

// isManifest reports whether the file has an object with a name, or is a broken attempt at one.
func (f *parsedFile) isManifest() bool {
	objects, faults := f.parse()
	return slices.ContainsFunc(objects, func(object manifests.Object) bool { return object.Object["metadata"] != nil }) ||
		len(faults) > 0 && topLevelType.Match(f.content)
}

func (l *loader) parse(file *tree.File) *parsedFile {
	if known := l.parsedFile(file.Origin); known != nil {
		return known
	}
	// A file that cannot be read has no objects. A build that needs it says why.
	content, _ := file.Read()
	parsed, _ := l.parsed.LoadOrStore(file.Origin, &parsedFile{content: content, parse: sync.OnceValues(func() ([]manifests.Object, []error) {
		return manifests.Parse(file.Origin, content)
	})})
	return parsed.(*parsedFile)
}

// parsedFile gives nil for a file that no Position has come from.
func (l *loader) parsedFile(origin string) *parsedFile {
	known, _ := l.parsed.Load(origin)
	file, _ := known.(*parsedFile)
	return file
}

func fixed(position manifests.Position) func() manifests.Position {
	return func() manifests.Position { return position }
}

// onlyDocument finds an object's place at no cost where just one document of the files that were read has its kind and name.
func (l *loader) onlyDocument(object *unstructured.Unstructured, files *tree.Tree, read []string) (position manifests.Position, found bool) {
	kind, name := object.GetKind(), object.GetName()
	for _, path := range read {
		file := files.File(path)
		if file == nil || !bytes.Contains(l.parse(file).content, []byte(name)) {
			continue
		}
		for _, document := range l.parse(file).objects() {
			if document.GetKind() == kind && document.GetName() == name && document.GetAPIVersion() == object.GetAPIVersion() {
				if found {
					return position, false
				}
				position, found = document.Position, true
			}
		}
	}
	return position, found
}

// findOrigins builds once more, and has kustomize say where each object comes from.
// Asking for that at first would slow every build, and patches could see the annotation.
func (l *loader) findOrigins(ctx context.Context, input build.Input, files *tree.Tree, count int) []manifests.Position {
	input.Kustomization = input.Kustomization.DeepCopy()
	spec := &input.Kustomization.Spec
	spec.BuildMetadata, spec.PostBuild = []kustomizev1.BuildMetadataOption{types.OriginAnnotations}, nil
	result, err := build.Build(ctx, input)
	if err != nil || len(result.Objects) != count {
		return nil
	}
	positions := make([]manifests.Position, count)
	for i, object := range result.Objects {
		var origin resource.Origin
		annotation, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", "config.kubernetes.io/origin")
		if yaml.Unmarshal([]byte(annotation), &origin) != nil || origin.Repo != "" {
			continue
		}
		if file := files.File(path.Join(build.Folder(spec.Path), origin.Path+origin.ConfiguredIn)); file != nil {
			positions[i] = manifests.Position{File: file.Origin, Line: documentOf(object, l.parse(file).objects())}
		}
	}
	return positions
}

// documentOf gives the line of the document that is most like an object, which kustomize may have renamed.
func documentOf(object *unstructured.Unstructured, documents []manifests.Object) int {
	kind, namespace, name := object.GetKind(), object.GetNamespace(), object.GetName()
	for _, alike := range []func(manifests.Object) bool{
		func(document manifests.Object) bool {
			return document.GetName() == name && document.GetNamespace() == namespace
		},
		func(document manifests.Object) bool { return document.GetName() == name },
		func(document manifests.Object) bool { return strings.Contains(name, document.GetName()) },
		func(manifests.Object) bool { return true },
	} {
		if index := slices.IndexFunc(documents, func(document manifests.Object) bool { return document.GetKind() == kind && alike(document) }); index >= 0 {
			return documents[index].Position.Line
		}
	}
	return 1
}
