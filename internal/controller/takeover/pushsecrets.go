package takeover

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

var pushSecrets = schema.GroupVersionResource{Group: v1.GroupVersion.Group, Version: "v1alpha1", Resource: "pushsecrets"}

// pushSecret is the part of a PushSecret that says which stores it needs in order to delete what it pushed.
type pushSecret struct {
	Spec struct {
		DeletionPolicy string            `json:"deletionPolicy"`
		Stores         []pushSecretStore `json:"secretStoreRefs"`
	} `json:"spec"`
	Status struct {
		// Pushed is keyed by the kind and name of a store.
		Pushed map[string]struct{} `json:"syncedPushSecrets"`
	} `json:"status"`
}

type pushSecretStore struct {
	v1.SecretStoreRef `json:",inline"`
	LabelSelector     *metav1.LabelSelector `json:"labelSelector"`
}

func pushSecretNeeds(ctx context.Context, cluster *kube.Cluster, store v1.Store) (bool, error) {
	controller, err := cluster.As("", "")
	if err != nil {
		return false, err
	}
	list, err := controller.Resource(pushSecrets).Namespace(store.GetNamespace()).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for _, item := range list.Items {
		var push pushSecret
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &push); err != nil {
			return false, fmt.Errorf("PushSecret %s/%s: %w", item.GetNamespace(), item.GetName(), err)
		}
		if push.needs(store) {
			return true, nil
		}
	}
	return false, nil
}

func (p pushSecret) needs(store v1.Store) bool {
	ref := store.Reference()
	_, pushed := p.Status.Pushed[ref.Kind+"/"+ref.Name]
	return p.Spec.DeletionPolicy == "Delete" && (pushed || slices.ContainsFunc(p.Spec.Stores, func(named pushSecretStore) bool {
		selector, err := metav1.LabelSelectorAsSelector(named.LabelSelector)
		selected := err == nil && selector.Matches(labels.Set(store.GetLabels()))
		return named.Reference(ref.Namespace).Kind == ref.Kind && (named.Name == ref.Name || selected)
	}))
}
