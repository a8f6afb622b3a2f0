package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/stack"
)

// Under deletionPolicy Delete, a fault that was taken for a missing secret would cost the target a key, or its life.
const rotatingExternalSecret = `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: %[1]s}
spec:
  refreshInterval: %[5]s
  secretStoreRef: {name: vault}
  data:
    - {secretKey: clientID, remoteRef: {key: rotating/%[2]s, property: clientID}}
    - {secretKey: issuer, remoteRef: {key: rotating/%[2]s, property: issuer}}
  target:
    name: %[2]s
    deletionPolicy: Delete
    manifest: {apiVersion: %[3]s, kind: %[4]s}
`

const rotatingTemplate = `    template:
      templateFrom: [{target: spec, literal: "clientID: {{ .clientID }}\nissuer: {{ .issuer }}"}]
`

// rotation is a tenant with several Vault paths that keep changing, a target of each kind for each path, and a watch on every version of those.
type rotation struct {
	*tenant
	// marker starts every value, so that one search finds any of them.
	marker string
	// latest is the number of the last version that was sent to Vault, for each path. A path's targets have its name.
	latest map[string]*atomic.Int64
	// checked counts the versions of targets.
	checked atomic.Int64
}

func newRotation(t *testing.T, vaultAddress string, paths int) *rotation {
	// The base64 of a value starts with that of the marker, whose length is a multiple of three.
	r := &rotation{tenant: newTenant(t), marker: newValue()[:30], latest: map[string]*atomic.Int64{}}
	handedOut = append(handedOut, r.marker)
	r.apply(strings.Replace(readFile(t, stack.Example("stores/vault.yaml")), "https://vault.example.com:8200", vaultAddress, 1))
	for i := range paths {
		path := fmt.Sprint("path-", i)
		r.latest[path] = &atomic.Int64{}
		require.NoError(t, r.put(t.Context(), path))
	}

	var watches sync.WaitGroup
	t.Cleanup(watches.Wait)
	for _, kind := range threeTargets {
		watches.Go(func() { r.watch(kind) })
	}
	return r
}

// refreshEvery applies the ExternalSecrets.
func (r *rotation) refreshEvery(interval string) {
	for path := range r.latest {
		for _, kind := range threeTargets {
			document := fmt.Sprintf(rotatingExternalSecret, path+"-"+kind.externalSecret, path, kind.APIVersion, kind.Kind, interval)
			if kind == toCustomResource {
				document += rotatingTemplate
			}
			r.apply(document)
		}
	}
}

func (r *rotation) values(path string, version int64) map[string]any {
	return map[string]any{
		"clientID": fmt.Sprintf("%s%d-id-of-%s", r.marker, version, path),
		"issuer":   fmt.Sprintf("%s%d-issuer-of-%s", r.marker, version, path),
	}
}

func (r *rotation) put(ctx context.Context, path string) error {
	_, err := servers.Vault.Client.KVv2("secret").Put(ctx, "rotating/"+path, r.values(path, r.latest[path].Add(1)))
	return err
}

// rotate changes every path four times a second. Stopping changes each once more.
func (r *rotation) rotate() (stop func()) {
	var (
		stopped  atomic.Bool
		rotating sync.WaitGroup
	)
	r.t.Cleanup(rotating.Wait)
	rotating.Go(func() {
		for ticks := time.Tick(250 * time.Millisecond); !stopped.Load() && r.t.Context().Err() == nil; <-ticks {
			for path := range r.latest {
				// A sealed Vault refuses.
				_ = r.put(r.t.Context(), path)
			}
		}
	})
	return func() {
		stopped.Store(true)
		rotating.Wait()
		for path := range r.latest {
			require.NoError(r.t, r.put(r.t.Context(), path))
		}
	}
}

// versionOf gives the version that a target holds. It is an error if the target holds anything but the whole of one version.
func (r *rotation) versionOf(kind target, object *unstructured.Unstructured) (version int64, err error) {
	held, _, _ := unstructured.NestedMap(object.Object, kind.field)
	if kind.IsSecret() {
		for key, encoded := range held {
			decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(encoded))
			held[key] = string(decoded)
		}
	}
	_, err = fmt.Sscanf(fmt.Sprint(held["clientID"]), r.marker+"%d", &version)
	if err != nil || !assert.ObjectsAreEqual(r.values(object.GetName(), version), held) {
		return 0, fmt.Errorf("%s %s is empty or half written: %v", kind.Kind, object.GetName(), held)
	}
	return version, nil
}

// watch checks each version of the targets of a kind, until the test ends. While the API server restarts it can miss one, but not a deletion.
func (r *rotation) watch(kind target) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(kind.APIVersion)
	list.SetKind(kind.Kind + "List")
	uids, versions := map[string]types.UID{}, map[string]int64{}
	for ctx := r.t.Context(); ctx.Err() == nil; time.Sleep(testenv.Poll) {
		changes, err := servers.Cluster.Client.Watch(ctx, list, client.InNamespace(r.namespace))
		if err != nil {
			continue
		}
		for change := range changes.ResultChan() {
			object, isObject := change.Object.(*unstructured.Unstructured)
			if !isObject || change.Type == watch.Error {
				break
			}
			name := object.GetName()
			if uid, known := uids[name]; change.Type == watch.Deleted || known && uid != object.GetUID() {
				r.t.Errorf("%s %s was deleted", kind.Kind, name)
			}
			version, err := r.versionOf(kind, object)
			if assert.NoError(r.t, err) {
				assert.GreaterOrEqual(r.t, version, versions[name], "%s %s went back to an older value", kind.Kind, name)
			}
			uids[name], versions[name] = object.GetUID(), version
			r.checked.Add(1)
		}
		changes.Stop()
	}
}

// awaitLatest waits until every target holds the last version, and its ExternalSecret is Ready.
func (r *rotation) awaitLatest() {
	r.t.Helper()
	for path, latest := range r.latest {
		for _, kind := range threeTargets {
			ref := kind.TargetReference
			ref.Name = path
			eventually(r.t, func(c *assert.CollectT) {
				object, err := r.get(ref)
				require.NoError(c, err)
				version, err := r.versionOf(kind, object)
				require.NoError(c, err)
				assert.Equal(c, latest.Load(), version, "the version in %s %s", kind.Kind, path)
			})
			r.awaitReady(path+"-"+kind.externalSecret, metav1.ConditionTrue)
		}
	}
}
