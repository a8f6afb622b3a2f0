package build

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// overlay is the kustomization file at spec.path, with the spec's settings added.
// Flux's own generator cannot make it, since it reads only from disk.
type overlay struct {
	name    string
	file    types.Kustomization
	content []byte
}

// Folder gives the folder that a spec.path names. As in Flux, no number of .. leads above the source's root.
func Folder(specPath string) string { return path.Join(".", path.Join("/", specPath)) }

func newOverlay(input Input) (overlay, error) {
	spec := &input.Kustomization.Spec
	folder := Folder(spec.Path)
	if info, err := fs.Stat(input.Files, folder); err != nil || !info.IsDir() {
		return overlay{}, fmt.Errorf("spec.path: %w: %s has no folder %q", ErrPathNotFound, cmp.Or(input.Revision, "the source"), spec.Path)
	}
	name, file, err := loadOrGenerate(input.Files, folder)
	if err != nil {
		return overlay{}, err
	}

	file.Namespace = cmp.Or(spec.TargetNamespace, file.Namespace)
	file.NamePrefix = cmp.Or(spec.NamePrefix, file.NamePrefix)
	file.NameSuffix = cmp.Or(spec.NameSuffix, file.NameSuffix)
	for _, patch := range spec.Patches {
		file.Patches = append(file.Patches, types.Patch{Patch: patch.Patch, Target: selector(patch.Target)})
	}
	for _, image := range spec.Images {
		file.Images = withImage(file.Images, image)
	}
	if len(spec.BuildMetadata) > 0 {
		file.BuildMetadata = nil
	}
	for _, option := range spec.BuildMetadata {
		file.BuildMetadata = append(file.BuildMetadata, string(option))
	}
	components, err := presentComponents(input.Files, folder, spec)
	if err != nil {
		return overlay{}, err
	}
	file.Components = append(file.Components, components...)

	content, err := yaml.Marshal(file)
	return overlay{name: name, file: file, content: content}, err
}

func loadOrGenerate(files fs.FS, folder string) (name string, file types.Kustomization, err error) {
	file.APIVersion, file.Kind = types.KustomizationVersion, types.KustomizationKind
	name, found := KustomizationIn(files, folder)
	if !found {
		file.Resources, err = ManifestsUnder(files, folder)
		if len(file.Resources) == 0 {
			// kustomize refuses a file that sets nothing.
			file.Namespace = "_placeholder"
		}
		return path.Join(folder, konfig.DefaultKustomizationFileName()), file, err
	}

	content, err := fs.ReadFile(files, name)
	if err == nil {
		// Flux accepts unknown fields in this one file.
		err = yaml.Unmarshal(plaintext.Decode(content), &file)
	}
	if err != nil {
		return "", file, fmt.Errorf("%s: %w", name, err)
	}
	if len(file.Resources) == 0 {
		// This is how Flux keeps the file from being empty. It shows on generated objects, which a takeover must not change.
		file.BuildMetadata = []string{types.OriginAnnotations}
	}
	return name, file, nil
}

// KustomizationIn gives the path of a folder's kustomization file, if it has one.
func KustomizationIn(files fs.FS, folder string) (string, bool) {
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		name := path.Join(folder, base)
		if info, err := fs.Stat(files, name); err == nil && !info.IsDir() {
			return name, true
		}
	}
	return "", false
}

// ManifestsUnder lists the YAML files below a folder. A folder with a kustomization file stands for all that is in it.
func ManifestsUnder(files fs.FS, folder string) (resources []string, err error) {
	err = fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == folder {
			return err
		}
		relative := "./" + strings.TrimPrefix(name, folder+"/")
		if !entry.IsDir() {
			if sops.FormatOf(name) == sops.YAML {
				resources = append(resources, relative)
			}
		} else if _, found := KustomizationIn(files, name); found {
			resources = append(resources, relative)
			return fs.SkipDir
		}
		return nil
	})
	return resources, err
}

func presentComponents(files fs.FS, folder string, spec *kustomizev1.KustomizationSpec) (present []string, err error) {
	for i, component := range spec.Components {
		if path.IsAbs(component) || remoteAddress.MatchString(component) {
			return nil, fmt.Errorf("spec.components[%d]: the path must be local and relative", i)
		}
		if _, err := fs.Stat(files, path.Join(folder, component)); err == nil {
			present = append(present, component)
		} else if !spec.IgnoreMissingComponents {
			return nil, fmt.Errorf("spec.components[%d]: the source has no folder %q", i, path.Join(folder, component))
		}
	}
	return present, nil
}

// withImage keeps what the file says about an image and the spec does not.
func withImage(images []types.Image, image fluxkustomize.Image) []types.Image {
	index := slices.IndexFunc(images, func(known types.Image) bool { return known.Name == image.Name })
	if index < 0 {
		index, images = len(images), append(images, types.Image{Name: image.Name})
	}
	entry := &images[index]
	entry.NewName = cmp.Or(image.NewName, entry.NewName)
	// An old digest would win over a new tag.
	if image.NewTag != "" || image.Digest != "" {
		entry.NewTag, entry.Digest = image.NewTag, image.Digest
	}
	return images
}

func selector(target *fluxkustomize.Selector) *types.Selector {
	if target == nil {
		return nil
	}
	kind := resid.Gvk{Group: target.Group, Version: target.Version, Kind: target.Kind}
	return &types.Selector{
		ResId:              resid.ResId{Gvk: kind, Namespace: target.Namespace, Name: target.Name},
		LabelSelector:      target.LabelSelector,
		AnnotationSelector: target.AnnotationSelector,
	}
}
