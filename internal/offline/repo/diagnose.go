package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/plaintext"
)

// probeFile is made up to build one file or folder by itself.
const probeFile = ".inlay-probe/kustomization.yaml"

// diagnosis finds out why a build failed. kustomize stops at the first fault and names no line, so this builds
// the parts one by one, goes into those that fail, and edits each fault out of the files.
type diagnosis struct {
	loader *loader
	files  *editedFiles
	// probe builds a file or folder by itself, and with no key, so its errors hold no secret.
	probe func(name string) error
	// verdicts holds whether each file or folder that was looked at is sound. inside holds those that are being looked at.
	verdicts, inside map[string]bool

	faults []fault
	remote []string
}

func (l *loader) diagnose(ctx context.Context, files *editedFiles, spec *kustomizev1.KustomizationSpec) *diagnosis {
	d := &diagnosis{loader: l, files: files, verdicts: map[string]bool{}, inside: map[string]bool{}}
	d.probe = func(name string) error {
		if ctx.Err() != nil {
			// Load reports it. Until then, nothing more is looked into.
			return nil
		}
		files.edits[probeFile] = kustomizationOf("../" + name)
		defer delete(files.edits, probeFile)
		alone := &kustomizev1.Kustomization{Spec: kustomizev1.KustomizationSpec{Path: path.Dir(probeFile), Decryption: spec.Decryption}}
		if name == "." {
			// kustomize lets no folder include one above it.
			alone.Spec.Path = name
		}
		// A build that is given up goes on reading, and the edits are about to change.
		_, err := build.Build(context.WithoutCancel(ctx), build.Input{Kustomization: alone, Files: files, AllowRemoteBases: l.options.RemoteBases, Preview: &build.Preview{}})
		return err
	}
	folder := build.Folder(spec.Path)
	if !files.IsFolder(folder) {
		return d
	}
	if _, found := build.KustomizationIn(files, folder); !found {
		// A tree's own folder can always be listed.
		entries, _ := build.ManifestsUnder(files, folder)
		files.edits[path.Join(folder, konfig.DefaultKustomizationFileName())] = kustomizationOf(entries...)
	}
	d.folder(folder, true)
	for _, component := range spec.Components {
		if _, found := build.KustomizationIn(files, path.Join(folder, component)); found {
			d.folder(path.Join(folder, component), false)
		}
	}
	return d
}

func kustomizationOf(resources ...string) []byte {
	// kustomize refuses a file that sets nothing. These types always have a YAML form.
	content, _ := yaml.Marshal(types.Kustomization{Resources: resources, GeneratorOptions: &types.GeneratorOptions{}})
	return content
}

func (d *diagnosis) add(name string, line int, message string) {
	position := manifests.Position{File: path.Dir(name)}
	if file := d.files.File(name); file != nil {
		position = manifests.Position{File: file.Origin, Line: line}
	}
	d.faults = append(d.faults, fault{position: position, message: message})
}

// addSyntax adds the faults that a file has as YAML, or else the given one.
func (d *diagnosis) addSyntax(name string, otherwise error) {
	before := len(d.faults)
	if file := d.files.File(name); file != nil {
		_, faults := d.loader.parse(file).parse()
		for _, err := range faults {
			if placed, ok := errors.AsType[*manifests.Error](err); ok {
				d.add(name, placed.Line, placed.Err.Error())
			}
		}
	}
	if len(d.faults) > before || otherwise == nil {
		return
	}
	content, _ := d.files.Tree.ReadFile(name)
	if above, _, found := bytes.Cut(content, []byte(":\u00A0")); found {
		d.add(name, 1+bytes.Count(above, []byte("\n")), "invalid YAML: replace the no-break space after the colon")
	} else {
		d.add(name, 1, otherwise.Error())
	}
}

// resource reports whether a file or folder builds as it was written.
func (d *diagnosis) resource(name string) bool {
	if sound, known := d.verdicts[name]; known {
		return sound
	}
	err := d.probe(name)
	switch file := d.files.File(name); {
	case err == nil:
	case file == nil:
		d.folder(name, false)
	default:
		parsed := d.loader.parse(file)
		if _, unreadable := file.Read(); unreadable != nil {
			err = unreadable
		} else if len(parsed.objects()) == 0 && !bytes.Contains(parsed.content, []byte("kind")) {
			err = errors.New("is not a Kubernetes manifest; move it, or list it in .sourceignore")
		}
		d.addSyntax(name, err)
		d.files.edits[name] = nil
	}
	d.verdicts[name] = err == nil
	return err == nil
}

// folder looks into one that has a kustomization file, and reports whether it found nothing.
func (d *diagnosis) folder(folder string, top bool) (sound bool) {
	if sound, known := d.verdicts[folder]; known {
		return sound
	}
	d.inside[folder] = true
	defer func() { d.inside[folder], d.verdicts[folder] = false, sound }()
	name, _ := build.KustomizationIn(d.files, folder)
	var file types.Kustomization
	content, err := d.files.ReadFile(name)
	if content = plaintext.Decode(content); err == nil && top {
		// Flux accepts unknown fields in this one file.
		err = yaml.Unmarshal(content, &file)
	} else if err == nil {
		if err = file.Unmarshal(content); err == nil && file.CheckEmpty() != nil {
			err = errors.New("sets nothing, which kustomize refuses; write resources: []")
		}
	}
	if err != nil {
		d.addSyntax(name, err)
		d.files.edits[name] = kustomizationOf()
		return false
	}

	sound = d.entries(name, content, &file)
	if file.Kind == types.ComponentKind {
		// It can be built only with what it is added to.
		return d.otherFiles(name, content, &file) && sound
	}
	if err := d.probe(folder); err != nil {
		unexplained := d.otherFiles(name, content, &file) && sound && !errors.Is(err, build.ErrRemote)
		if !sound && len(d.remote) > 0 && d.keepWhatApplies(name, file) {
			return false
		}
		place, resource := d.failingEntry(name, file)
		switch {
		case !unexplained:
		case place == "":
			d.add(name, 1, err.Error())
		case resource != "" && d.files.File(name) == nil:
			// The kustomization file is made up, so the entry itself is the place.
			inner, _ := build.KustomizationIn(d.files, resource)
			d.add(cmp.Or(inner, resource), 1, err.Error())
		default:
			d.add(name, manifests.Locate(content, lastLine(content), place), place+": "+err.Error())
		}
		if !top && place == "" {
			d.files.edits[name] = kustomizationOf()
		}
		return false
	}
	return sound
}

// entries looks at the resources and components of a kustomization file, and takes out those that lead nowhere.
func (d *diagnosis) entries(name string, content []byte, file *types.Kustomization) (sound bool) {
	sound = true
	keep := func(field string, entries []string) (kept []string) {
		for i, entry := range entries {
			target := path.Join(path.Dir(name), entry)
			_, isPackage := build.KustomizationIn(d.files, target)
			var complaint string
			switch {
			case build.IsRemote(entry) && d.loader.options.RemoteBases:
			case build.IsRemote(entry):
				sound, d.remote = false, append(d.remote, build.WithoutLogin(entry))
				continue
			case !fs.ValidPath(target) || path.IsAbs(entry):
				complaint = "leads out of the source"
			case d.inside[target]:
				complaint = "leads back to this file"
			case isPackage && field == "components":
				sound = d.folder(target, false) && sound
			case isPackage || d.files.File(target) != nil:
				sound = d.resource(target) && sound
			case d.files.IsFolder(target):
				complaint = "is a folder with no kustomization.yaml"
			default:
				complaint = "does not exist, or is excluded from the source"
			}
			if complaint == "" {
				kept = append(kept, entry)
				continue
			}
			place := fmt.Sprintf("%s[%d]", field, i)
			sound = false
			d.add(name, manifests.Locate(content, lastLine(content), place), fmt.Sprintf("%s: %s %s", place, entry, complaint))
		}
		return kept
	}
	file.Resources, file.Components = keep("resources", file.Resources), keep("components", file.Components)
	file.Bases = keep("bases", file.Bases) //nolint:staticcheck // kustomize still follows it.
	if file.GeneratorOptions == nil {
		file.GeneratorOptions = &types.GeneratorOptions{}
	}
	// What was parsed has a YAML form.
	d.files.edits[name], _ = yaml.Marshal(file)
	return sound
}

// lastLine is in a kustomization file's one document, whatever comments and markers stand before that.
func lastLine(content []byte) int {
	return 1 + bytes.Count(bytes.TrimRight(content, "-. \r\n"), []byte("\n"))
}

// otherFiles looks at the patches and the like that a kustomization file names, and reports whether it found nothing.
func (d *diagnosis) otherFiles(name string, content []byte, file *types.Kustomization) bool {
	before := len(d.faults) + len(d.remote)
	rest := *file
	rest.Resources, rest.Components, rest.Bases = nil, nil, nil //nolint:staticcheck // kustomize still follows it.
	for _, reference := range build.References(&rest) {
		target := path.Join(path.Dir(name), reference)
		switch _, err := d.files.Stat(target); {
		case strings.ContainsAny(reference, "\n{"):
			// It is a document, and no path.
		case build.IsRemote(reference):
			if !d.loader.options.RemoteBases {
				d.remote = append(d.remote, build.WithoutLogin(reference))
			}
		case err != nil:
			above, _, _ := bytes.Cut(content, []byte(reference))
			d.add(name, 1+bytes.Count(above, []byte("\n")), reference+" does not exist, or is excluded from the source")
		case slices.ContainsFunc(file.Patches, func(patch types.Patch) bool { return patch.Path == reference }):
			d.addSyntax(target, nil)
		}
	}
	return len(d.faults)+len(d.remote) == before
}
