package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
)

// workloadClient reads and writes workloads of every kind, live.
type workloadClient struct {
	apps    rest.Interface
	untyped dynamic.Interface
}

func newWorkloadClient(cluster *kube.Cluster) (workloadClient, error) {
	protobuf := rest.CopyConfig(cluster.GetConfig())
	protobuf.ContentType = runtime.ContentTypeProtobuf
	apps, appsErr := appsv1client.NewForConfigAndClient(protobuf, cluster.GetHTTPClient())
	untyped, untypedErr := cluster.As("", "")
	return workloadClient{apps: apps.RESTClient(), untyped: untyped}, errors.Join(appsErr, untypedErr)
}

func (c workloadClient) getApps(kind, namespace string, options metav1.ListOptions) *rest.Request {
	return c.apps.Get().Namespace(namespace).Resource(resourceOf(kind).Resource).VersionedParams(&options, scheme.ParameterCodec)
}

func (c workloadClient) page(ctx context.Context, kind, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	if kind == argoKind {
		return c.untyped.Resource(resourceOf(kind)).Namespace(namespace).List(ctx, options)
	}
	return c.getApps(kind, namespace, options).Do(ctx).Get()
}

func (c workloadClient) watch(ctx context.Context, kind, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	if options.Watch = true; kind == argoKind {
		return c.untyped.Resource(resourceOf(kind)).Namespace(namespace).Watch(ctx, options)
	}
	return c.getApps(kind, namespace, options).Watch(ctx)
}

// list reads page by page, and holds on to only what keep wants.
func (c workloadClient) list(ctx context.Context, kind, namespace string, options metav1.ListOptions, keep func(workload) bool) ([]workload, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.page(ctx, kind, namespace, options)
	})
	pages.PageBufferSize = 0
	var kept []workload
	err := pages.EachListItemWithAlloc(ctx, options, func(item runtime.Object) error {
		w, err := asWorkload(item)
		if err == nil && keep(w) {
			kept = append(kept, w)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing %ss: %w", kind, err)
	}
	return kept, nil
}

// workloadPatch is all that is ever written to a workload. Reloader's hashes are not in it: to remove one would be a restart.
type workloadPatch struct {
	Metadata struct {
		UID             types.UID `json:"uid"`
		ResourceVersion string    `json:"resourceVersion,omitempty"`
		// Annotations that are nil are removed.
		Annotations map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Paused    *bool  `json:"paused,omitempty"`
		RestartAt string `json:"restartAt,omitempty"`
		Template  struct {
			Metadata struct {
				Annotations map[string]string `json:"annotations"`
			} `json:"metadata"`
		} `json:"template,omitzero"`
	} `json:"spec,omitzero"`
}

// patch makes a merge patch under a field manager of its own. Flux and Argo CD leave such fields alone.
func (c workloadClient) patch(ctx context.Context, w workload, patch workloadPatch) error {
	patch.Metadata.UID = w.UID
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = c.untyped.Resource(resourceOf(w.kind)).Namespace(w.Namespace).Patch(ctx, w.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// redactedFor allows for values that a Kustomization has substituted into the pod template, which a webhook may quote.
func redactedFor(w workload, err error) error {
	// A typed object always converts.
	template, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(w.template)
	return redact.New(nil, template).Error(err)
}
