// Package artifact downloads the archives that Flux's source-controller publishes, and unpacks them in memory.
package artifact

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SourceAPI is the API of Flux's sources.
var SourceAPI = schema.GroupVersion{Group: "source.toolkit.fluxcd.io", Version: "v1"}

// IsSource reports whether a kind is one of the sources whose artifact is a tree of files.
func IsSource(kind string) bool {
	return slices.Contains([]string{"GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"}, kind)
}

// Artifact is the status.artifact of a Flux source.
type Artifact struct {
	URL, Digest, Revision string
	Metadata              map[string]string
}

// Of gives the artifact of a GitRepository, OCIRepository, Bucket or ExternalArtifact, or false while it has none.
func Of(source *unstructured.Unstructured) (Artifact, bool) {
	text := func(field string) string {
		value, _, _ := unstructured.NestedString(source.Object, "status", "artifact", field)
		return value
	}
	metadata, _, _ := unstructured.NestedStringMap(source.Object, "status", "artifact", "metadata")
	artifact := Artifact{URL: text("url"), Digest: text("digest"), Revision: text("revision"), Metadata: metadata}
	return artifact, artifact.URL != ""
}

// OriginRevision is the revision of what an OCI artifact was made from, if it names one.
func (a Artifact) OriginRevision() string { return a.Metadata["org.opencontainers.image.revision"] }
