package repo

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/repo/generator"
	"inlay.dev/inlay/internal/repo/tree"
)

const (
	sourceGroup  = "source.toolkit.fluxcd.io"
	gitKind      = "GitRepository"
	instanceKind = "FluxInstance"
	// maxGenerated bounds a chain of artifacts that are made of one another, which may be a circle.
	maxGenerated = 8
)

// source is what stands for a Flux source. It has no files if nothing does.
type source struct {
	files *tree.Tree
	// isWorkTree says that the files are the repository's own, and otherRef that they may be those of the wrong branch.
	isWorkTree, otherRef bool
	// lacks names the input that a generated artifact is missing.
	lacks string
	fault *fault
}

func (l *loader) artifact(files *tree.Tree, ignore string) source {
	return l.trees.get(treeKey{files, ignore}, func() source {
		return source{files: files.AsArtifact(ignore), isWorkTree: files == l.options.Files}
	})
}

func (w *world) source(id ID, depth int) source {
	object, ignore := w.byKey[id], ""
	if object != nil {
		ignore = object.text("spec", "ignore")
	}
	switch mapped := w.options.Sources[v1.ObjectReference{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}]; {
	case mapped != nil:
		return w.artifact(mapped, ignore)
	case id.Kind == "ExternalArtifact":
		return w.generated(id, depth)
	case w.rootSources[id]:
		return w.artifact(w.options.Files, ignore)
	case id.Kind == gitKind && object != nil && w.isRemote(object.text("spec", "url")):
		found := w.artifact(w.options.Files, ignore)
		found.otherRef = object.text("spec", "ref", "tag") != "" || !slices.Contains([]string{"", "main", "master"}, object.text("spec", "ref", "branch"))
		return found
	}
	return source{}
}

// gitURL takes the host and the path from a URL, or from an address as scp writes it.
var gitURL = regexp.MustCompile(`^(?:\w+://)?(?:[^/]*@)?([^/:]*)(?::\d+/|[:/])/*(.*?)(?:\.git)?/*$`)

func (l *loader) isRemote(url string) bool {
	plain := func(url string) string {
		return gitURL.ReplaceAllString(strings.ToLower(strings.TrimSpace(url)), "$1/$2")
	}
	return url != "" && l.options.Remotes != nil && slices.ContainsFunc(l.options.Remotes(), func(remote string) bool { return plain(remote) == plain(url) })
}

func (w *world) generated(id ID, depth int) source {
	for _, object := range w.groups[ID{id.Cluster, generator.Group, generator.Kind, id.Namespace, ""}] {
		var spec generator.Spec
		// What does not parse names no artifact.
		_ = decode(object.Real.Object["spec"], &spec)
		if index := slices.IndexFunc(spec.Artifacts, func(artifact generator.Artifact) bool { return artifact.Name == id.Name }); index >= 0 {
			return w.generate(object, spec, index, depth)
		}
	}
	return source{}
}

func (w *world) generate(object *Object, spec generator.Spec, index, depth int) source {
	failed := func(message string) source {
		return source{fault: &fault{object: object, message: fmt.Sprintf("spec.artifacts[%d]%s", index, scrub(message, object))}}
	}
	if depth == maxGenerated {
		return failed(": it is made of itself")
	}
	artifact, inputs := spec.Artifacts[index], map[string]*tree.Tree{}
	recipe := fmt.Sprintf("%v %d %q", object.key, index, artifact)
	for _, input := range spec.Sources {
		if !slices.ContainsFunc(artifact.Copy, func(operation generator.Copy) bool { return operation.Alias() == input.Alias }) {
			continue
		}
		id := ID{object.key.Cluster, sourceGroup, input.Kind, cmp.Or(input.Namespace, object.key.Namespace), input.Name}
		found := w.source(id, depth+1)
		if found.files == nil {
			return source{fault: found.fault, lacks: cmp.Or(found.lacks, scrub(path.Join(id.Kind, id.Path()), object))}
		}
		inputs[input.Alias], recipe = found.files, fmt.Sprintf("%s %q %p", recipe, input.Alias, found.files)
	}
	return w.trees.get(treeKey{recipe: recipe}, func() source {
		files, err := artifact.Generate(inputs)
		if err != nil {
			return failed("." + err.Error())
		}
		return source{files: files}
	})
}
