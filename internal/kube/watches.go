package kube

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Selection is the objects of one kind that a label selector matches.
type Selection struct {
	Resource Resource
	Selector string
	// Status makes a change to the status count too.
	Status bool
}

// Watches follows kinds that are named only at run time. A watch starts without blocking, so a kind that may not be listed
// holds nothing up, and stops when its last holder lets go.
type Watches[Holder comparable] struct {
	ctx       context.Context
	client    metadata.Interface
	namespace string
	changed   func(v1.ObjectReference)
	started   func(Holder)

	mutex   sync.Mutex
	running map[Selection]*heldWatch[Holder]
	held    map[Holder]Selection
}

type heldWatch[Holder comparable] struct {
	store   toolscache.Store
	synced  func() bool
	stop    context.CancelFunc
	holders map[Holder]struct{}
}

// NewWatches makes watches that last until ctx ends. They call changed with each object whose spec or metadata changes,
// its Kind qualified by its group. Once a watch has begun they call started with its holders, who must look for what they missed.
func NewWatches[Holder comparable](ctx context.Context, cluster *Cluster, changed func(v1.ObjectReference), started func(Holder)) (*Watches[Holder], error) {
	client, err := metadata.NewForConfigAndClient(cluster.GetConfig(), cluster.GetHTTPClient())
	return &Watches[Holder]{
		ctx: ctx, client: client, namespace: cluster.Namespace, changed: changed, started: started,
		running: map[Selection]*heldWatch[Holder]{}, held: map[Holder]Selection{},
	}, err
}

// Hold keeps a selection watched for holder, in place of any that it held before.
func (w *Watches[Holder]) Hold(holder Holder, selection Selection) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if held, holds := w.held[holder]; holds && held == selection {
		return
	}
	w.release(holder)
	if w.running[selection] == nil {
		w.running[selection] = w.start(selection)
	}
	w.running[selection].holders[holder] = struct{}{}
	w.held[holder] = selection
}

// Release lets go of what holder holds.
func (w *Watches[Holder]) Release(holder Holder) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.release(holder)
}

// Version gives the last resourceVersion that holder's watch saw of an object, which is empty if it knows of none.
func (w *Watches[Holder]) Version(holder Holder, namespace, name string) string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if held, holds := w.held[holder]; holds {
		return w.running[held].version(namespace, name)
	}
	return ""
}

// VersionIn is Version by whichever watch follows a kind. It reports false while none can tell whether the object exists.
func (w *Watches[Holder]) VersionIn(kind schema.GroupKind, namespace, name string) (version string, known bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for selection, running := range w.running {
		if selection.Resource.Kind == kind {
			// A watch tells of its first objects before it counts as synced.
			synced := running.synced()
			version = running.version(namespace, name)
			return version, synced || version != ""
		}
	}
	return "", false
}

func (h *heldWatch[Holder]) version(namespace, name string) string {
	if object, found, _ := h.store.GetByKey(namespace + "/" + name); found {
		return object.(metav1.Object).GetResourceVersion()
	}
	return ""
}

func (w *Watches[Holder]) release(holder Holder) {
	selection, holds := w.held[holder]
	if !holds {
		return
	}
	delete(w.held, holder)
	running := w.running[selection]
	if delete(running.holders, holder); len(running.holders) == 0 {
		running.stop()
		delete(w.running, selection)
	}
}

func (w *Watches[Holder]) start(selection Selection) *heldWatch[Holder] {
	informer := newInformer(w.source(selection), &metav1.PartialObjectMetadata{}, 0, nil)
	notify := func(object any) {
		if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
			w.changed(v1.ObjectReference{Kind: selection.Resource.Kind.String(), Namespace: name.Namespace, Name: name.Name})
		}
	}
	// These fail only on an informer that has been started.
	_ = informer.SetTransform(slim)
	_, _ = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, _ bool) { notify(object) },
		DeleteFunc: notify,
		UpdateFunc: func(before, after any) {
			if selection.Status || !onlyStatusChanged(before.(*metav1.PartialObjectMetadata).ObjectMeta, after.(*metav1.PartialObjectMetadata).ObjectMeta) {
				notify(after)
			}
		},
	})

	ctx, stop := context.WithCancel(w.ctx)
	running := &heldWatch[Holder]{store: informer.GetStore(), synced: informer.HasSynced, stop: stop, holders: map[Holder]struct{}{}}
	go informer.RunWithContext(ctx)
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			w.mutex.Lock()
			holders := slices.Collect(maps.Keys(running.holders))
			w.mutex.Unlock()
			for _, holder := range holders {
				w.started(holder)
			}
		}
	}()
	return running
}

func (w *Watches[Holder]) source(selection Selection) toolscache.ListerWatcher {
	objects := w.client.Resource(selection.Resource.GroupVersionResource).Namespace(w.namespace)
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selection.Selector
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selection.Selector
			return objects.Watch(ctx, options)
		},
	}
}

func onlyStatusChanged(before, after metav1.ObjectMeta) bool {
	before.ResourceVersion = after.ResourceVersion
	// A kind with no generation does not tell the two apart.
	return after.Generation != 0 && reflect.DeepEqual(before, after)
}
