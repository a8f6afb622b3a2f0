package kubetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Plant puts a Secret, ConfigMap or custom resource straight into the cluster's etcd, as restoring a snapshot would.
// Unlike a create, that keeps its UID, generation, status and field managers.
func (c *Cluster) Plant(ctx context.Context, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	mapping, err := c.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	value, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	key := path.Join("/registry", kind.Group, mapping.Resource.Resource, object.GetNamespace(), object.GetName())
	body, err := json.Marshal(map[string][]byte{"key": []byte(key), "value": value})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Environment.ControlPlane.Etcd.URL.JoinPath("v3/kv/put").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("putting %s into etcd: %s", key, response.Status)
	}
	return nil
}
