package gcpsm

import (
	"errors"
	"maps"
	"slices"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"inlay.dev/inlay/pkg/providers"
)

const mergePolicy, replacePolicy = "Merge", "Replace"

// pushSettings is the spec of an entry's metadata.
type pushSettings struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	MergePolicy string            `json:"mergePolicy"`
	Topics      []string          `json:"topics"`
	KeyName     string            `json:"cmekKeyName"`
	Location    string            `json:"replicationLocation"`
	Locations   []string          `json:"replicationLocations"`
}

func (s pushSettings) validate() error {
	if !slices.Contains([]string{"", mergePolicy, replacePolicy}, s.MergePolicy) {
		return errors.New("metadata.spec.mergePolicy: must be Merge or Replace")
	}
	return nil
}

// merge gives the next labels, with the mark, and annotations of a secret that may be nil.
func (s pushSettings) merge(stored *secretmanagerpb.Secret) (labels, annotations map[string]string) {
	annotations = map[string]string{}
	for key, value := range stored.GetAnnotations() {
		if s.MergePolicy != replacePolicy || key == providers.PropertiesKey {
			annotations[key] = value
		}
	}
	maps.Copy(annotations, s.Annotations)
	switch s.MergePolicy {
	case replacePolicy:
		return providers.WithMark(s.Labels), annotations
	case mergePolicy:
		return providers.WithMark(s.Labels, stored.GetLabels()), annotations
	}
	return providers.WithMark(stored.GetLabels(), s.Labels), annotations
}

// newSecret has the settings that apply only at creation.
func (s pushSettings) newSecret(isRegional bool) *secretmanagerpb.Secret {
	secret := &secretmanagerpb.Secret{}
	for _, topic := range s.Topics {
		secret.Topics = append(secret.Topics, &secretmanagerpb.Topic{Name: topic})
	}
	var key *secretmanagerpb.CustomerManagedEncryption
	if s.KeyName != "" {
		key = &secretmanagerpb.CustomerManagedEncryption{KmsKeyName: s.KeyName}
	}
	locations := s.Locations
	if len(locations) == 0 && s.Location != "" {
		locations = []string{s.Location}
	}
	switch {
	case isRegional:
		secret.CustomerManagedEncryption = key
	case len(locations) == 0:
		automatic := &secretmanagerpb.Replication_Automatic{CustomerManagedEncryption: key}
		secret.Replication = &secretmanagerpb.Replication{Replication: &secretmanagerpb.Replication_Automatic_{Automatic: automatic}}
	default:
		chosen := &secretmanagerpb.Replication_UserManaged{}
		for _, location := range locations {
			chosen.Replicas = append(chosen.Replicas, &secretmanagerpb.Replication_UserManaged_Replica{Location: location, CustomerManagedEncryption: key})
		}
		secret.Replication = &secretmanagerpb.Replication{Replication: &secretmanagerpb.Replication_UserManaged_{UserManaged: chosen}}
	}
	return secret
}
