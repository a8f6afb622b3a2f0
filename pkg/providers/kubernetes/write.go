package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Locate implements providers.Writer.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	namespace, err := s.namespaceOf(to)
	switch {
	case err != nil:
	case len(validation.IsDNS1123Subdomain(to.Key)) > 0:
		err = errors.New("the remote key is not a Secret's name")
	case to.Property == "" && to.SourceKey != "":
		err = errors.New("one key of the source needs a property, which is its key in the remote Secret")
	case to.Property != "" && len(validation.IsConfigMapKey(to.Property)) > 0:
		err = errors.New("the property is not a valid key of a Secret")
	}
	return providers.Address{Secret: strings.Join([]string{strings.TrimRight(s.config.Host, "/"), namespace, to.Key}, " "), Part: to.Property}, err
}

func (s *store) namespaceOf(to providers.Destination) (string, error) {
	settings, err := parsePushSettings(to.Metadata)
	switch {
	case err != nil || settings.RemoteNamespace == "":
		return s.namespace, err
	case !s.clusterScoped:
		return "", errors.New("metadata.spec.remoteNamespace: only a ClusterSecretStore takes it")
	case len(validation.IsDNS1123Label(settings.RemoteNamespace)) > 0:
		return "", errors.New("metadata.spec.remoteNamespace: is not a namespace's name")
	}
	return settings.RemoteNamespace, nil
}

// draft is a Secret. One that does not exist has no UID.
type draft struct {
	store          *store
	loaded, secret *corev1.Secret
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	namespace, err := s.namespaceOf(to)
	if err != nil {
		return nil, err
	}
	secret, err := s.get(ctx, namespace, to.Key)
	if isAbsent(err, secretsResource, to.Key) {
		secret, err = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: to.Key}}, nil
	}
	return &draft{store: s, loaded: secret, secret: secret.DeepCopy()}, err
}

func (d *draft) State() providers.State { return providers.State{Exists: d.loaded.UID != ""} }

func (d *draft) Get(_ context.Context, part string) ([]byte, bool, error) {
	if part == "" {
		// This encoding keeps any bytes.
		all, err := json.Marshal(d.secret.Data)
		return all, len(d.secret.Data) > 0, err
	}
	value, found := d.secret.Data[part]
	return append([]byte{}, value...), found, nil
}

func (d *draft) Set(_ context.Context, part string, entry providers.Entry) error {
	settings, err := parsePushSettings(entry.Metadata)
	if err != nil {
		return err
	}
	wanted := cmp.Or(corev1.SecretType(entry.Source.Type), corev1.SecretTypeOpaque)
	if d.secret.Type = cmp.Or(d.secret.Type, wanted); d.secret.Type != wanted {
		return fmt.Errorf("the remote Secret has the type %s, and cannot be given the source's, %s; set template.type", d.secret.Type, wanted)
	}
	d.secret.Labels = settings.merge(d.secret.Labels, entry.Source.Labels, settings.Labels)
	d.secret.Annotations = settings.merge(d.secret.Annotations, entry.Source.Annotations, settings.Annotations)
	if part == "" {
		d.secret.Data = maps.Clone(entry.Source.Data)
		return nil
	}
	if d.secret.Data == nil {
		d.secret.Data = map[string][]byte{}
	}
	d.secret.Data[part], err = entry.ValueOver(d.secret.Data[part])
	return err
}

func (d *draft) Remove(part string) (bool, error) {
	delete(d.secret.Data, part)
	return len(d.secret.Data) == 0, nil
}

func (d *draft) Changed() bool { return !equality.Semantic.DeepEqual(d.secret, d.loaded) }

func (d *draft) Save(ctx context.Context) error {
	request := d.store.client.Post()
	if d.loaded.UID != "" {
		request = d.store.client.Put().Name(d.secret.Name)
	}
	return d.write(ctx, request.Body(d.secret))
}

func (d *draft) Delete(ctx context.Context) error {
	judged := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &d.loaded.UID, ResourceVersion: &d.loaded.ResourceVersion}}
	if err := d.write(ctx, d.store.client.Delete().Name(d.secret.Name).Body(judged)); !isAbsent(err, secretsResource, d.secret.Name) {
		return err
	}
	return nil
}

func (d *draft) Identity(context.Context) (string, error) { return string(d.loaded.UID), nil }

func (d *draft) write(ctx context.Context, request *rest.Request) error {
	err := d.store.send(storehttp.AsWrite(ctx), request.Namespace(d.secret.Namespace).Resource(secretsResource), &metav1.TypeMeta{})
	switch code := storehttp.StatusOf(err).Code; {
	case code == http.StatusConflict:
		return providers.ErrConflict
	case code != 0 && code != http.StatusNotFound:
		// Validation and admission can quote a value.
		return redact.New(d.secret.Data).Error(err)
	}
	return err
}
