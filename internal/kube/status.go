package kube

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"gomodules.xyz/jsonpatch/v2"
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

// UpdateStatus writes an ExternalSecret's status, unless anything in it has changed since it was read, and sets its new resourceVersion.
func (c *Cluster) UpdateStatus(ctx context.Context, es *v1.ExternalSecret) error {
	result := c.externalSecrets.Put().Namespace(es.Namespace).Resource("externalsecrets").Name(es.Name).SubResource("status").Body(es).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	// The rest of the answer is what was sent, and to decode it would be a tenth of a sync's work.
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
