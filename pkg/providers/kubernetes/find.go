package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	pageSize = 100
	// smallPageSize is how many Secrets of the greatest size fit into one answer.
	smallPageSize = 8
)

// Find implements providers.Reader. It gives each Secret as a JSON object. Tags are labels, and win over the name.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Tags == nil && query.Name == nil {
		return nil, errors.New("a kubernetes store needs name or tags")
	}
	selector, err := labels.ValidatedSelectorFromSet(query.Tags)
	if err != nil {
		return nil, fmt.Errorf("tags: %w", err)
	}
	options := metav1.ListOptions{LabelSelector: selector.String(), Limit: pageSize}
	var found search.Collector
	for {
		page, err := s.list(ctx, options)
		if errors.Is(err, storehttp.ErrResponseSize) && options.Limit > smallPageSize {
			options.Limit = smallPageSize
			continue
		}
		if err == nil {
			err = collect(&found, page.Items, query)
		}
		if err != nil {
			return nil, err
		}
		for _, secret := range page.Items {
			s.versions.noteRead(secret.Name, secret.ResourceVersion)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			break
		}
	}
	if len(found.Values()) == 0 {
		return found.Values(), s.checkNamespace(ctx)
	}
	return found.Values(), nil
}

func collect(found *search.Collector, page []corev1.Secret, query providers.Query) error {
	for _, secret := range page {
		if len(query.Tags) > 0 || query.Name == nil || query.Name.MatchString(secret.Name) {
			value, err := whole(&secret)
			if err = cmp.Or(err, found.Add(secret.Name, value)); err != nil {
				return err
			}
		}
	}
	return found.Page(len(page), 0)
}

// checkNamespace gives providers.ErrNotFound if the namespace is gone or going, which a list of its Secrets does not show.
func (s *store) checkNamespace(ctx context.Context) error {
	var namespace corev1.Namespace
	err := s.send(ctx, s.client.Get().Resource(namespacesResource).Name(s.namespace), &namespace)
	if isAbsent(err, namespacesResource, s.namespace) || err == nil && namespace.DeletionTimestamp != nil {
		return fmt.Errorf("namespace %s: %w", s.namespace, providers.ErrNotFound)
	}
	if storehttp.StatusOf(err).Code == http.StatusForbidden {
		// The store needs no such right. One that a RoleBinding admits is refused the list once the namespace is gone.
		return nil
	}
	return err
}

func (s *store) list(ctx context.Context, options metav1.ListOptions) (*corev1.SecretList, error) {
	var page corev1.SecretList
	err := s.send(ctx, s.client.Get().Namespace(s.namespace).Resource(secretsResource).VersionedParams(&options, scheme.ParameterCodec), &page)
	if err == nil && page.Kind != "SecretList" {
		err = errUnreadable
	}
	return &page, err
}
