package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	secretsResource    = "secrets"
	namespacesResource = "namespaces"
)

// store reads the Secrets of one namespace.
type store struct {
	*connection
	namespace     string
	clusterScoped bool
	reads         providers.Reads[string, *corev1.Secret]
	versions      versions
	// denials maps the name of a Secret, or "" for all, to its watch's denial.
	denials sync.Map
}

// Get implements providers.Reader. As in External Secrets Operator, a missing Secret is an ordinary error here, and deletes nothing.
func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	secret, err := s.read(ctx, ref.Key)
	switch {
	case err != nil:
		return nil, err
	case ref.Metadata:
		return metadataProperty(secret, ref.Property)
	case ref.Property == "":
		return whole(secret)
	default:
		return property(texts(secret), ref.Property)
	}
}

// Extract implements providers.Reader.
func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	secret, err := s.read(ctx, ref.Key)
	if isAbsent(err, secretsResource, ref.Key) {
		return nil, fmt.Errorf("Secret %s/%s: %w", s.namespace, ref.Key, providers.ErrNotFound) //nolint:staticcheck // it starts with a kind
	}
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	if ref.Metadata {
		for name, entries := range metadata(secret) {
			values[name] = providers.CompactJSON(entries)
		}
	} else {
		maps.Copy(values, secret.Data)
	}
	if ref.Property == "" {
		return values, nil
	}
	document, found := values[ref.Property]
	if !found {
		return nil, errNoProperty(ref.Property)
	}
	return members(document)
}

// isAbsent reports a 404 that names the object. Any other comes from a wrong address.
func isAbsent(err error, resource, name string) bool {
	answer, status := storehttp.StatusOf(err), struct{ Details metav1.StatusDetails }{}
	return answer.Code == http.StatusNotFound && json.Unmarshal(answer.Body, &status) == nil && status.Details.Kind == resource && status.Details.Name == name
}

func (s *store) read(ctx context.Context, name string) (*corev1.Secret, error) {
	return s.reads.Do(ctx, name, func(ctx context.Context) (*corev1.Secret, error) {
		secret, err := s.get(ctx, s.namespace, name)
		if err == nil || isAbsent(err, secretsResource, name) {
			s.versions.noteRead(name, secret.ResourceVersion)
		}
		return secret, err
	})
}

func (s *store) get(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	err := s.send(ctx, s.client.Get().Namespace(namespace).Resource(secretsResource).Name(name), &secret)
	if err == nil && (secret.Kind != "Secret" || secret.Name != name) {
		err = errUnreadable
	}
	return &secret, err
}
