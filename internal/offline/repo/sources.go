package repo

import (
	"regexp"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

const (
	sourceGroup  = "source.toolkit.fluxcd.io"
	gitKind      = "GitRepository"
	artifactKind = "ExternalArtifact"
	instanceKind = "FluxInstance"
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

func (w *snapshot) source(id ID, depth int) source {
	object, ignore := w.byKey[id], ""
	if object != nil {
		ignore = object.text("spec", "ignore")
	}
	switch mapped := w.options.Sources[v1.ObjectReference{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}]; {
	case mapped != nil:
		return w.artifact(mapped, ignore)
	case id.Kind == artifactKind:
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
