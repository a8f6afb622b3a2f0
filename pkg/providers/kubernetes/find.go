package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/pkg/providers"
)

const (
	pageSize = 100
	// smallPageSize is how many Secrets of the greatest size fit into one answer.
	smallPageSize = 8
	// maxPages ends the search of a server that never stops listing.
	maxPages = 2000
)

var errFindLimit = fmt.Errorf("the search passes the limit of %d pages or %d MiB; narrow it with tags", maxPages, providers.MaxResponseSize>>20)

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
	found, size := map[string][]byte{}, 0
	for range maxPages {
		page, err := s.list(ctx, options)
		if errors.Is(err, providers.ErrResponseSize) && options.Limit > smallPageSize {
			options.Limit = smallPageSize
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, secret := range page.Items {
			if len(query.Tags) > 0 || query.Name == nil || query.Name.MatchString(secret.Name) {
				if found[secret.Name], err = whole(&secret); err != nil {
					return nil, err
				}
				size += len(secret.Name) + len(found[secret.Name])
			}
		}
		if size > providers.MaxResponseSize {
			break
		}
		if options.Continue = page.Continue; options.Continue == "" {
			if len(found) == 0 {
				return found, s.checkNamespace(ctx)
			}
			return found, nil
		}
	}
	return nil, errFindLimit
}

// checkNamespace gives providers.ErrNotFound if the namespace is gone or going, which a list of its Secrets does not show.
func (s *store) checkNamespace(ctx context.Context) error {
	var namespace corev1.Namespace
	err := s.send(ctx, func(client rest.Interface) *rest.Request {
		return client.Get().Resource(namespacesResource).Name(s.namespace)
	}, &namespace)
	if isAbsent(err, namespacesResource, s.namespace) || err == nil && namespace.DeletionTimestamp != nil {
		return fmt.Errorf("namespace %s: %w", s.namespace, providers.ErrNotFound)
	}
	if refused, is := errors.AsType[*refusal](err); is && refused.status == http.StatusForbidden {
		// The store needs no such right. One that a RoleBinding admits is refused the list once the namespace is gone.
		return nil
	}
	return err
}

func (s *store) list(ctx context.Context, options metav1.ListOptions) (*corev1.SecretList, error) {
	var page corev1.SecretList
	err := s.send(ctx, func(client rest.Interface) *rest.Request {
		return client.Get().Namespace(s.namespace).Resource(secretsResource).VersionedParams(&options, scheme.ParameterCodec)
	}, &page)
	if err == nil && page.Kind != "SecretList" {
		err = errUnreadable
	}
	return &page, err
}
