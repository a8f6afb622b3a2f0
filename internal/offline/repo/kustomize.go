package repo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
)

// kustomize builds a Kustomization. If that fails, it finds every fault, and builds what is left without them.
func (l *loader) kustomize(ctx context.Context, unit *Unit) *outcome {
	files := &editedFiles{Tree: unit.plan.files, edits: map[string][]byte{}}
	if unit == l.root {
		maps.Copy(files.edits, l.rootFiles)
	}
	result, err := l.run(ctx, unit, unit.plan, files)
	if err == nil || ctx.Err() != nil {
		return cmp.Or(result, &outcome{})
	}
	examined := l.diagnose(ctx, files, &unit.plan.actual.Spec)
	if len(examined.faults)+len(examined.remote) == 0 {
		return l.withoutFailingPatch(ctx, unit, files, err)
	}

	if result, err = l.run(ctx, unit, unit.plan, files); err != nil {
		result = &outcome{skipped: true}
	}
	result.faults = append(examined.faults, result.faults...)
	if len(examined.remote) > 0 {
		result.lacks = "only --remote-bases fetches " + strings.Join(examined.remote, ", ")
	}
	return result
}

// run builds the objects and, if a secret had a part in them, their twins.
func (l *loader) run(ctx context.Context, unit *Unit, plan *plan, files fs.FS) (*outcome, error) {
	input := build.Input{
		Kustomization: plan.actual, Files: files, AllowRemoteBases: l.options.RemoteBases, Keyring: l.keyring,
		Variables: plan.variables.actual, Secret: plan.variables.isSecret, Preview: plan.variables.preview(plan.variables.more), Schema: unit.crds.schema,
	}
	twinInput := build.Input{
		Kustomization: twinSpec(plan), Files: files, AllowRemoteBases: l.options.RemoteBases,
		Variables: plan.variables.twin, Preview: plan.variables.preview(plan.variables.twinMore), Schema: unit.crds.schema,
	}
	actual, err := build.Build(ctx, input)
	twin, twinErr := actual, err
	if !l.options.Render.ShowSecrets && (actual.Decrypted || unit.Definition.hasSecrets() || !maps.Equal(input.Variables, twinInput.Variables)) {
		twin, twinErr = build.Build(ctx, twinInput)
		labelOwner(twin.Objects, kustomizev1.GroupVersion.Group, ID{Namespace: plan.twin.Namespace, Name: plan.twin.Name})
	}
	if err != nil {
		return nil, errors.New(explain(err, twinErr, unit.Definition))
	}
	labelOwner(actual.Objects, kustomizev1.GroupVersion.Group, unit.key)
	if unit == l.root {
		placeAtHome(actual.Objects, twin.Objects)
	}

	result := &outcome{read: actual.Read, exempt: actual.Exempt}
	if actual.Locked != nil {
		result.notes = append(result.notes, "a file has placeholders for values, since it "+actual.Locked.Error())
	}
	if actual.LeftOut {
		result.notes = append(result.notes, "a patch or manifest is left out, since only a key could tell what it names")
	}
	result.origins = sync.OnceValue(func() []manifests.Position { return l.findOrigins(ctx, twinInput, plan.files, len(actual.Objects)) })
	l.adopt(unit, result, actual.Objects, twin.Objects)
	for i, remark := range actual.Remarks {
		if result.objects[i].remark = remark; remark.Err != nil {
			var twinErr error
			if len(twin.Remarks) == len(actual.Remarks) {
				twinErr = twin.Remarks[i].Err
			}
			result.faults = append(result.faults, fault{object: result.objects[i], message: explain(remark.Err, twinErr, unit.Definition)})
		}
	}
	return result, nil
}

// twinSpec leads to the same folders as the real one. Their names are in the repository for all to see.
func twinSpec(plan *plan) *kustomizev1.Kustomization {
	twin := *plan.twin
	if folder := build.Folder(plan.actual.Spec.Path); plan.files.IsFolder(folder) {
		twin.Spec.Path = folder
		if !slices.ContainsFunc(plan.actual.Spec.Components, func(name string) bool { return !plan.files.IsFolder(path.Join(folder, name)) }) {
			twin.Spec.Components = plan.actual.Spec.Components
		}
	}
	return &twin
}

// explain prefers the twin's error, which cannot hold a secret. The real one may quote those of the objects that went in.
func explain(err, twinErr error, inputs ...*Object) string {
	if twinErr != nil {
		return twinErr.Error()
	}
	return redactSecrets(err.Error(), inputs...)
}

// adopt makes the outcome's objects.
func (l *loader) adopt(unit *Unit, result *outcome, actual, twins []*unstructured.Unstructured) {
	cluster := unit.key.Cluster
	if unit.parsed != nil {
		cluster = unit.parsed.cluster
	}
	for i, twin := range twinsOf(actual, twins) {
		object := l.newObject(actual[i], withoutValues(twin), cluster, unit.key.Namespace)
		object.Owner, object.origin = unit, sync.OnceValue(func() manifests.Position {
			if position, found := l.onlyDocument(twin, unit.plan.files, result.read); found {
				return position
			}
			if origins := result.origins(); i < len(origins) && origins[i].File != "" {
				return origins[i]
			}
			if unit.Definition.Owner != nil && unit.Definition.Owner.Within(unit) {
				return manifests.Position{File: l.folder}
			}
			return unit.Definition.origin()
		})
		result.objects = append(result.objects, object)
	}
}

// placeAtHome gives Flux's namespace to the objects at the top that can have no other.
func placeAtHome(builds ...[]*unstructured.Unstructured) {
	for _, object := range slices.Concat(builds...) {
		if id := idOf(object, ""); id.Namespace == "" && (id.Group == resourceset.Group || id.Group == sourceGroup && id.Kind == "HelmChart") {
			object.SetNamespace(homeNamespace)
		}
	}
}

// expand runs a ResourceSet.
func (l *loader) expand(unit *Unit) *outcome {
	run := func(pick func(*Object) *unstructured.Unstructured) (resourceset.Expansion, error) {
		var inputs []*unstructured.Unstructured
		for _, object := range unit.plan.inputs {
			inputs = append(inputs, inNamespace(pick(object), cmp.Or(pick(object).GetNamespace(), object.key.Namespace)))
		}
		expansion, err := resourceset.Expand(inputs[0], inputs[1:], unit.plan.artifacts)
		labelOwner(expansion.Objects, "resourceset."+resourceset.Group, idOf(inputs[0], ""))
		return expansion, err
	}
	actual, err := run(func(object *Object) *unstructured.Unstructured { return object.Real })
	twin, twinErr := actual, err
	if slices.ContainsFunc(unit.plan.inputs, (*Object).hasSecrets) {
		twin, twinErr = run(func(object *Object) *unstructured.Unstructured { return object.twin })
	}
	if err != nil {
		return failure(nil, errors.New(explain(err, twinErr, unit.plan.inputs...)))
	}

	result := &outcome{origins: func() []manifests.Position { return nil }}
	l.adopt(unit, result, actual.Objects, twin.Objects)
	if len(actual.Remote) > 0 {
		result.lacks, result.skipped = "only a cluster has the inputs of "+strings.Join(twin.Remote, ", and of "), len(actual.Objects) == 0
	}
	return result
}
