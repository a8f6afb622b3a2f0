package repo

import (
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
		report(name, "no Kustomization reaches this file; add it to one, delete it, or list it in .krmignore")
	}
	return findings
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
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		return true
	}
	return sops.FormatOf(name) == sops.YAML && s.loader.parse(s.files.File(name)).isManifest() && len(s.instances([]string{name})) == 0
}
