package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const maxMessageLength = 1024

// WriteStatus replaces an object's whole status, and reads the answer into object, which needs only its name and UID.
// It holds whatever else has changed, but not for another object of the same name.
func WriteStatus[Status any](ctx context.Context, writer client.StatusClient, object client.Object, status Status) error {
	patch, err := json.Marshal([]jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", object.GetUID()),
		jsonpatch.NewOperation("add", "/status", status),
	})
	if err != nil {
		return err
	}
	return writer.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
}

// WriteSyncStatus is WriteStatus for an ExternalSecret, by the cheapest request that is safe. It leaves es alone, and gives what is now stored.
func (c *Cluster) WriteSyncStatus(ctx context.Context, es *v1.ExternalSecret, status *v1.ExternalSecretStatus) (*v1.ExternalSecret, error) {
	// An update costs the API server less than a patch. But the server counts the spec that it leaves out as a change
	// against whoever applied that in another version. They would lose their fields, and could no longer remove them.
	if !slices.ContainsFunc(es.ManagedFields, inAnotherVersion) {
		updated := new(*es)
		updated.Status = *status.DeepCopy()
		if err := c.updateStatus(ctx, updated); !apierrors.IsConflict(err) {
			return updated, err
		}
	}
	patched := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: es.Namespace, Name: es.Name, UID: es.UID}}
	return patched, WriteStatus(ctx, c.GetClient(), patched, status)
}

func inAnotherVersion(entry metav1.ManagedFieldsEntry) bool {
	return entry.APIVersion != v1.GroupVersion.String()
}

// statusUpdate has no spec, which the API server would decode, compare and then ignore.
type statusUpdate struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        *metav1.ObjectMeta       `json:"metadata"`
	Status          *v1.ExternalSecretStatus `json:"status"`
}

// updateStatus fails if anything in es has changed since it was read. It sets the new resourceVersion.
func (c *Cluster) updateStatus(ctx context.Context, es *v1.ExternalSecret) error {
	body, err := json.Marshal(statusUpdate{metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: v1.ExternalSecretKind}, &es.ObjectMeta, &es.Status})
	if err != nil {
		return err
	}
	result := c.externalSecrets.Put().Namespace(es.Namespace).Resource("externalsecrets").Name(es.Name).SubResource("status").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	// The rest of the answer is known, and to decode it would be a tenth of a sync's work.
	answer, err := result.Raw()
	es.ResourceVersion = gjson.GetBytes(answer, "metadata.resourceVersion").String()
	return err
}

// Message fits a text into a condition or an Event.
func Message(text string) string {
	text = strings.ReplaceAll(text, "\n", "; ")
	if len(text) > maxMessageLength {
		text = text[:maxMessageLength] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
