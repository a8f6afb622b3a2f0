package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/offline/manifests"
)

const requestTimeout = time.Minute

// cluster only reads. A token request is a POST, but stores nothing.
type cluster struct {
	typed     kubernetes.Interface
	untyped   dynamic.Interface
	kinds     *kube.Kinds
	artifacts *artifact.Fetcher
}

// FromCluster reads every object of External Secrets Operator's API, whoever's CRDs serve it.
func FromCluster(ctx context.Context, config *rest.Config) (*Input, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext, config.Timeout, config.QPS = rest.NoWarnings{}, requestTimeout, -1
	typed, typedErr := kubernetes.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	if err := errors.Join(typedErr, untypedErr); err != nil {
		return nil, err
	}
	c := &cluster{typed: typed, untyped: untyped, kinds: kube.NewKinds(typed.DiscoveryClient), artifacts: artifact.NewFetcher(artifact.Options{})}

	objects, err := c.list(ctx, apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	if err != nil {
		return nil, err
	}
	resources := []schema.GroupVersionResource{
		{Version: "v1", Resource: "namespaces"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	}
	for _, object := range objects {
		if crd := ownCRD(object); crd != nil && crd.Spec.Names.Kind != generatorStateKind {
			resources = append(resources, schema.GroupVersionResource{Group: crd.Spec.Group, Version: listedVersion(crd), Resource: crd.Spec.Names.Plural})
		}
	}
	for _, resource := range resources {
		listed, err := c.list(ctx, resource)
		if err != nil {
			return nil, err
		}
		objects = append(objects, listed...)
	}
	input := FromFiles(objects, metav1.NamespaceDefault)
	input.cluster = c
	return input, nil
}

// listedVersion prefers the one that objects are stored in, which needs no conversion webhook.
func listedVersion(crd *apiextensionsv1.CustomResourceDefinition) (name string) {
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || name == "") {
			name = version.Name
		}
	}
	return name
}

func (c *cluster) list(ctx context.Context, resource schema.GroupVersionResource) (objects []manifests.Object, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.untyped.Resource(resource).List(ctx, options)
	})
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object := item.(*unstructured.Unstructured)
		object.SetManagedFields(nil)
		objects = append(objects, manifests.Object{Unstructured: object})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
	}
	return objects, nil
}

func (c *cluster) get(ctx context.Context, kind schema.GroupVersionKind, ref v1.ObjectReference) (object manifests.Object, err error) {
	resource, err := c.kinds.Resource(ctx, kind)
	if err == nil {
		object.Unstructured, err = c.untyped.Resource(resource.GroupVersionResource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) {
		return object, outOfReach{fmt.Errorf("%s does not exist", ref), true}
	} else if err != nil {
		return object, outOfReach{error: fmt.Errorf("reading %s: %w", ref, err)}
	}
	return object, nil
}

func (c *cluster) token(ctx context.Context, account v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error) {
	spec := authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: new(int64(lifetime.Seconds()))}
	issued, err := c.typed.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return "", outOfReach{error: fmt.Errorf("asking for a token of %s: %w", account, err)}
	}
	return issued.Status.Token, nil
}

// serves reports whether a Service is known to have a pod behind it that is ready.
func (c *cluster) serves(ctx context.Context, namespace, service string) bool {
	found, err := c.typed.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service})
	return err == nil && slices.ContainsFunc(found.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(endpoint discoveryv1.Endpoint) bool {
			return endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready
		})
	})
}
