package apply

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Unchanged holds the pairs of a manifest and a live object in which a dry run found no difference.
// While neither changes, another dry run can be saved, which is most of the cost of applying one changed object among many.
type Unchanged map[pairing]bool

type pairing [sha256.Size]byte

func pair(object, live *unstructured.Unstructured) (pairing, error) {
	if live == nil {
		return pairing{}, nil
	}
	manifest, err := json.Marshal(object.Object)
	return sha256.Sum256(fmt.Appendf(manifest, "%s %s", live.GetUID(), live.GetResourceVersion())), err
}
