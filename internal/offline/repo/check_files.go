package repo

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/internal/remote/sops"
)

// checkFiles finds the manifests that no cluster gets, and the links that work only here.
func checkFiles(_ context.Context, r *Repository) (findings []Finding) {
	report := func(origin, message string) {
		findings = append(findings, Finding{Severity: Warning, Check: FilesCheck, Position: manifests.Position{File: origin, Line: 1}, Message: message})
	}
	reached, scan := map[string]bool{}, r.snapshot.scan
	r.eachRead(func(file *tree.File) {
		if !reached[file.Origin] && file.IsLink {
			report(file.Origin, "is read through a symbolic link, and source-controller leaves those out of an artifact")
		}
		reached[file.Origin] = true
	})
	for _, object := range r.snapshot.options.Existing {
		reached[object.Position.File] = true
	}
	isReached := func(name string) bool { return reached[name] }
	unreached := slices.DeleteFunc(scan.files.Names(), func(name string) bool { return reached[name] || !scan.isForClusters(name) })

	// What another cluster gets is reached too.
	if len(unreached) > 0 {
		maps.Copy(reached, r.snapshot.ofOtherClusters())
		unreached = slices.DeleteFunc(unreached, isReached)
	}
	for _, name := range unreached {
		advice := "add it to one, delete it, or list it in .krmignore"
		if sops.FormatOf(name) != sops.YAML && !isKustomizationFile(name) {
			advice = "of a folder with no kustomization file, Flux takes only the names that end in .yaml or .yml, in lower case"
		}
		report(name, "no Kustomization reaches this file; "+advice)
	}
	return findings
}

// ReadFiles lists, by their origin, the files that the builds read, or would have.
func (r *Repository) ReadFiles() []string {
	read := map[string]bool{}
	r.eachRead(func(file *tree.File) { read[file.Origin] = true })
	return slices.Sorted(maps.Keys(read))
}

// eachRead visits the files that the builds read, or would have.
func (r *Repository) eachRead(visit func(*tree.File)) {
	var withParts func(*tree.File)
	withParts = func(file *tree.File) {
		if file != nil {
			visit(file)
			for _, part := range file.Parts {
				withParts(part)
			}
		}
	}
	for _, unit := range r.snapshot.units {
		for _, name := range unit.outcome.read {
			withParts(unit.plan.files.File(name))
		}
		if len(unit.outcome.faults) > 0 || unit.outcome.lacks != "" {
			for _, file := range r.snapshot.wouldRead(unit) {
				withParts(file)
			}
		}
	}
}

// isForClusters reports whether a file is a manifest or a kustomization file, outside of charts and hidden folders.
// A FluxInstance is applied by hand at first, so it need not be reached.
func (s *scanner) isForClusters(name string) bool {
	if strings.Contains("/"+name, "/.") || s.inChart(name, ".") {
		return false
	}
	// A name that Flux passes over is the likeliest reason that nothing reaches a file.
	meant := strings.ToLower(strings.TrimSpace(name))
	if isKustomizationFile(name) || isKustomizationFile(meant) {
		return true
	}
	format := sops.FormatOf(meant)
	if format != sops.YAML && format != sops.JSON {
		return false
	}
	// Most JSON is no manifest, and some is too large to parse for nothing.
	file := s.loader.parse(s.files.File(name))
	return (format == sops.YAML || bytes.Contains(file.content, []byte(`"apiVersion"`))) && file.isManifest() && len(s.instances([]string{name})) == 0
}

func isKustomizationFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}
