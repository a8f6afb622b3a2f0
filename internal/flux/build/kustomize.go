package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

const schemaPoll = 5 * time.Millisecond

var (
	// schemaUse guards kustomize's global OpenAPI schema. Once that is loaded, only a build that sets `openapi` writes to it.
	schemaUse  sync.RWMutex
	loadSchema = sync.OnceFunc(func() { openapi.Schema() })

	errOwnSchema = errors.New("the build sets its own OpenAPI schema")

	// folderNoise matches what kustomize reports about trying each folder as a file first.
	folderNoise = regexp.MustCompile(`accumulating resources: |accumulation err='accumulating resources from '[^']*': read [^']*': `)
	// conflictDump matches the whole objects that kustomize prints when two get one name.
	conflictDump = regexp.MustCompile(`(?s)(ID conflict).*`)
)

// Prepare does what the first build would otherwise wait for. It can run beside other work.
func Prepare() { loadSchema() }

// kustomize gives the objects of the overlay at spec.path, and the files that were read for them.
func kustomize(ctx context.Context, input Input, decrypter *decrypter) ([]*unstructured.Unstructured, []string, error) {
	root, err := newOverlay(input)
	if err != nil {
		return nil, nil, err
	}
	if input.Preview != nil {
		if objects, read, done := runSharded(ctx, input, root, decrypter); done {
			return objects, read, nil
		}
	}
	files, start := newView(ctx, input, root, decrypter), runShared
	objects, err := start(files)
	if errors.Is(err, errOwnSchema) {
		files, start = newView(ctx, input, root, decrypter), runAlone
		objects, err = start(files)
	}
	if files.readTooEarly() {
		objects, err = start(files)
	}
	return objects, slices.Sorted(maps.Keys(files.read)), err
}

func runShared(files *view) ([]*unstructured.Unstructured, error) {
	loadSchema()
	schemaUse.RLock()
	defer schemaUse.RUnlock()
	return run(files)
}

func runAlone(files *view) ([]*unstructured.Unstructured, error) {
	// A waiting Lock would hold up every other build for as long as one hangs on a download.
	free := func(context.Context) (bool, error) { return schemaUse.TryLock(), nil }
	if err := wait.PollUntilContextCancel(files.ctx, schemaPoll, true, free); err != nil {
		return nil, fmt.Errorf("a build that sets openapi waits for all others to end: %w", err)
	}
	defer schemaUse.Unlock()
	defer func() {
		openapi.ResetOpenAPI()
		openapi.Schema()
	}()
	files.ownsSchema = true
	return run(files)
}

func run(files *view) ([]*unstructured.Unstructured, error) {
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	resources, err := krusty.MakeKustomizer(options).Run(files, path.Join(mountPoint, path.Dir(files.root.name)))
	if files.refusal != nil {
		return nil, files.refusal
	}
	var objects []*unstructured.Unstructured
	if err == nil {
		objects, err = toObjects(resources)
	}
	if err != nil {
		message := strings.NewReplacer(mountPoint+"/", "", mountPoint, ".").Replace(folderNoise.ReplaceAllString(err.Error(), ""))
		message = conflictDump.ReplaceAllString(message, "$1: two objects get the same kind, namespace and name")
		// What follows is the content of a document that is no map.
		message, _, _ = strings.Cut(message, ": node contents:")
		// Not wrapped: kustomize quotes the patches and files that it cannot use.
		return nil, errors.New("kustomize build failed: " + files.decrypter.secrets.mask(message))
	}
	return objects, nil
}

func toObjects(resources resmap.ResMap) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, resources.Size())
	for i, resource := range resources.Resources() {
		objects[i] = &unstructured.Unstructured{}
		labelsToStrings(resource.YNode())
		text, err := resource.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(text, &objects[i].Object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(resource.GetKind(), resource.GetNamespace(), resource.GetName()), err)
		}
	}
	return objects, nil
}
