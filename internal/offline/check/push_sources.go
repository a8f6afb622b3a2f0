package check

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// secrets gives those of a PushSecret's source that can be read.
func (in *Input) secrets(ctx context.Context, namespace string, source *pushv1.SecretSelector) (found []corev1.Secret) {
	names := []string{source.Name}
	if selector, _ := pipeline.SourceSelector(source); selector != nil {
		if in.cluster != nil {
			listed, _ := in.cluster.typed.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
			return listed.Items
		}
		names = nil
		for _, object := range in.objects {
			if object.GetKind() == v1.SecretKind && object.GetNamespace() == namespace && selector.Matches(labels.Set(object.GetLabels())) {
				names = append(names, object.GetName())
			}
		}
	}
	for _, name := range names {
		var secret corev1.Secret
		object, err := in.find(ctx, "v1", v1.ObjectReference{Kind: v1.SecretKind, Namespace: namespace, Name: name})
		if err == nil && decode(manifests.Object{Unstructured: asStored(object.Unstructured)}, &secret) == nil {
			found = append(found, secret)
		}
	}
	return found
}
