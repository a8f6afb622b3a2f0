package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/plaintext"
)

// exactClient makes every character of an applied object arrive. An apply is sent as JSON, and the API server reads it as YAML.
type exactClient struct{ client.Client }

func (c exactClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if patch.Type() == types.ApplyPatchType {
		body, err := patch.Data(object)
		if err != nil {
			return err
		}
		patch = client.RawPatch(types.ApplyPatchType, plaintext.JSONForYAML(body))
	}
	return c.Client.Patch(ctx, object, patch, options...)
}
