package repo

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/offline/repo/generator"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// maxGenerated bounds a chain of artifacts that are made of one another, which may be a cycle.
const maxGenerated = 8

// recipe says how an ArtifactGenerator makes one ExternalArtifact.
type recipe struct {
	generator.Output
	maker   *Object
	sources []generator.Source
}

// findRecipes goes on while it finds any, since the source of one generator's pathPattern may be the artifact of another.
func (w *snapshot) findRecipes() {
	w.recipes, w.patternFaults = map[ID]recipe{}, map[*Object]string{}
	w.unexpanded = slices.DeleteFunc(slices.Clone(w.objects), func(object *Object) bool { return !object.is(generator.Group, generator.Kind) })
	for before := 0; before != len(w.unexpanded); {
		before = len(w.unexpanded)
		w.unexpanded = slices.DeleteFunc(w.unexpanded, w.addRecipes)
	}
}

// addRecipes reports false if the folders that a generator looks for are not at hand.
func (w *snapshot) addRecipes(maker *Object) bool {
	var spec generator.Spec
	// What does not parse names no artifact.
	_ = decode(maker.Real.Object["spec"], &spec)
	var patterned *tree.Tree
	for _, input := range spec.Sources {
		if spec.PathPattern != "" && input.Alias == generator.AliasOf(spec.PathPattern) {
			if patterned = w.source(inputOf(maker, input), 0).files; patterned == nil {
				return false
			}
		}
	}
	outputs, err := spec.Outputs(patterned)
	if err != nil {
		w.patternFaults[maker] = "spec.pathPattern: " + redactSecrets(err.Error(), maker)
	}
	for _, output := range outputs {
		id := ID{maker.key.Cluster, sourceGroup, artifactKind, cmp.Or(output.Namespace, maker.key.Namespace), output.Name}
		if _, taken := w.recipes[id]; !taken {
			w.recipes[id] = recipe{output, maker, spec.Sources}
		}
	}
	return true
}

func inputOf(maker *Object, input generator.Source) ID {
	return ID{maker.key.Cluster, sourceGroup, input.Kind, cmp.Or(input.Namespace, maker.key.Namespace), input.Name}
}

func (w *snapshot) generated(id ID, depth int) source {
	made, found := w.recipes[id]
	if !found {
		return source{}
	}
	failed := func(message string) source {
		return source{fault: &fault{object: made.maker, message: fmt.Sprintf("spec.artifacts[%d]%s", made.Index, redactSecrets(message, made.maker))}}
	}
	if depth == maxGenerated {
		return failed(": it is made of itself")
	}
	inputs, key := map[string]*tree.Tree{}, fmt.Sprintf("%v %d %#v", made.maker.key, made.Index, made.Artifact)
	for _, input := range made.sources {
		if !slices.ContainsFunc(made.Copy, func(operation generator.Copy) bool { return operation.Alias() == input.Alias }) {
			continue
		}
		id := inputOf(made.maker, input)
		found := w.source(id, depth+1)
		if found.files == nil {
			return source{fault: found.fault, lacks: cmp.Or(found.lacks, redactSecrets(path.Join(id.Kind, id.Path()), made.maker))}
		}
		inputs[input.Alias], key = found.files, fmt.Sprintf("%s %q %p", key, input.Alias, found.files)
	}
	return w.trees.get(treeKey{recipe: key}, func() source {
		files, err := made.Generate(inputs)
		if err != nil {
			return failed("." + err.Error())
		}
		return source{files: files}
	})
}

// artifactsFor gives what the providers could select. An artifact that has a secret in its recipe is left out, since it has no twin.
func (w *snapshot) artifactsFor(cluster string, providers []*Object) (artifacts resourceset.Artifacts) {
	if !slices.ContainsFunc(providers, func(provider *Object) bool { return provider.text("spec", "type") == resourceset.ArtifactType }) {
		return artifacts
	}
	artifacts.Incomplete = len(w.unexpanded)+len(w.patternFaults) > 0
	for _, id := range slices.SortedFunc(maps.Keys(w.recipes), ID.Compare) {
		switch made := w.recipes[id]; {
		case id.Cluster != cluster:
		case made.maker.hasSecrets() || made.InputsFrom != "":
			artifacts.Incomplete = true
		default:
			artifacts.Known = append(artifacts.Known, metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, Labels: made.Labels})
		}
	}
	return artifacts
}
