// Package render fetches and renders ExternalSecrets with files in the place of a cluster.
//
// It runs the controller's own pipeline. What it adds is what a laptop lacks or must not show:
// given values and placeholders for stores that are out of reach, the API server's validation, and masking.
package render

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/targets"
)

const clusterExternalSecretKind = "ClusterExternalSecret"

// Options configures a Renderer.
type Options struct {
	Providers  []providers.Provider
	Generators generators.List
	// Fetch reads remote stores, with the user's own identity where need be. Without it no connection is opened.
	Fetch bool
	// Given stands in for stores. A key is a remote key, a remote key and property joined by #, or the name that templates use.
	Given map[string][]byte
	// Delimiters apply to the ExternalSecrets that set none.
	Delimiters v1.Delimiters
	// ShowSecrets leaves fetched values unmasked.
	ShowSecrets bool
	// AgeKeys, laid out as in a keys Secret, open the SOPS stores whose own keys are not among the files.
	AgeKeys map[string][]byte
	// Steady makes the output change only when the input does: placeholders follow the ciphertext that they stand for,
	// and stand for what templates give that is random, salted or dated.
	Steady bool
}

// Renderer renders the ExternalSecrets of one set of files. It is safe for concurrent use.
type Renderer struct {
	files   *Files
	options Options
	pool    *stores.Pool
	given   *given
}

// NewRenderer makes a Renderer, which the caller must close.
func NewRenderer(files *Files, options Options) *Renderer {
	return &Renderer{
		files:   files,
		options: options,
		pool:    stores.NewPool(files, stores.Options{OnePass: true, Providers: adapt(options.Providers, files, options), AllowAmbient: options.Fetch}),
		given:   newGiven(options.Given, files),
	}
}

// Close gives up the logins to stores.
func (r *Renderer) Close() { r.pool.Close() }

// UnusedKeys lists the given keys that no ExternalSecret has used so far.
func (r *Renderer) UnusedKeys() []string { return r.given.unused() }

// Result is what became of one object of the files.
type Result struct {
	Source manifests.Object
	// Target is nil if there is none to write, or Err is set.
	Target *unstructured.Unstructured
	// Unmasked is Target with its values.
	Unmasked *unstructured.Unstructured
	// Notes say how the target may differ from the cluster's.
	Notes []string
	// Documents are the YAML and JSON texts in the target.
	Documents []targets.Document
	Err       error
}

// Subject names the source and its place, to start a message with.
func (r Result) Subject() string {
	return r.Source.Position.String() + ": " + reference(r.Source).String()
}

// RenderAll gives a Result for each ExternalSecret, for each store that is invalid, and for what it leaves out, in the files' order.
func (r *Renderer) RenderAll(ctx context.Context) []Result {
	var results []Result
	for _, object := range r.files.objects {
		result := Result{Source: object}
		switch kind, ours := object.GetKind(), object.GroupVersionKind().Group == v1.GroupVersion.Group; {
		case ctx.Err() != nil:
			return append(results, Result{Source: object, Err: context.Cause(ctx)})
		case !ours && kind == v1.ExternalSecretKind:
			result.Err = fmt.Errorf("apiVersion: must be %s or %sbeta1", v1.GroupVersion, v1.GroupVersion)
		case !ours:
			if result.Err = CheckSelectors(object.Unstructured); result.Err == nil {
				continue
			}
		case kind == pushv1.PushSecretKind || kind == pushv1.ClusterPushSecretKind:
			if result.Err = r.admitPush(ctx, object); result.Err == nil {
				continue
			}
		case kind == clusterExternalSecretKind:
			results = append(results, r.RenderChildren(ctx, object)...)
			continue
		case kind == v1.ExternalSecretKind:
			result = r.Render(ctx, object)
		default:
			if result.Err = r.files.Admit(ctx, object); result.Err == nil {
				continue
			}
		}
		results = append(results, result)
	}
	return results
}

// RenderChildren renders the ExternalSecrets of a ClusterExternalSecret.
func (r *Renderer) RenderChildren(ctx context.Context, parent manifests.Object) (results []Result) {
	children, err := r.files.Children(ctx, parent, "")
	switch {
	case err != nil:
		return []Result{{Source: parent, Err: err}}
	case len(children) == 0:
		return []Result{{Source: parent, Notes: []string{"left out, since it names no namespace and selects no Namespace among the files"}}}
	}
	for _, child := range children {
		results = append(results, r.Render(ctx, child))
	}
	return results
}

// Render fetches and renders one ExternalSecret, which need not be among the files but must have a namespace.
func (r *Renderer) Render(ctx context.Context, object manifests.Object) Result {
	job := &job{Renderer: r, es: &v1.ExternalSecret{}, readers: map[v1.ObjectReference]providers.Reader{}, madeUp: map[string]bool{}}
	job.pipeline = pipeline.Pipeline{
		Environment: withPlaceholders{r.files, job}, Guard: pipeline.Guard{AnyKind: true}, Generators: r.options.Generators, Delimiters: r.options.Delimiters,
	}
	result := Result{Source: object}
	if object.Object["sops"] != nil {
		result.Err = errEncrypted
	} else if result.Err = r.files.Admit(ctx, object); result.Err == nil {
		if result.Err = convert(withoutStatus(object), job.es); result.Err != nil && placeholder.In(object.Object) {
			result.Err = fmt.Errorf("it %w: %w", errPlaceholders, result.Err)
		}
	}
	if result.Err == nil {
		result.Target, result.Err = job.run(ctx)
	}
	result.Notes, result.Unmasked, result.Documents = job.notes, job.unmasked, job.documents
	return result
}
