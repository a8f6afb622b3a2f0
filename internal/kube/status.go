package kube

import (
	"context"
	"encoding/json"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// Message fits a text into a condition or an Event.
func Message(text string) string {
	text = strings.ReplaceAll(text, "\n", "; ")
	if len(text) > maxMessageLength {
		text = text[:maxMessageLength] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
