// Package held is the record, in a Kustomization's status, of the objects that wait for a person before they lose data.
// The controller writes it, and the commands for a cluster read it.
package held

import (
	"encoding/json"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Key is in the metadata of the newest entry of status.history, the one place in Flux's status that takes any key.
const Key = "inlay.dev/held"

// Record is what Key holds, as JSON.
type Record struct {
	// Objects has, for the inventory ID of each held object, the values of the confirm annotation that do not let it go.
	Objects map[string]v1.UsedValues `json:"objects,omitempty"`
	// Updates are those of the Objects that wait for an update which reinstalls them, and not to be pruned.
	Updates []string `json:"updates,omitempty"`
	// Used has those for the next hold.
	Used v1.UsedValues `json:"used,omitempty"`
}

// Stored gives an empty record where the status has none.
func Stored(status *kustomizev1.KustomizationStatus) Record {
	record := Record{Objects: map[string]v1.UsedValues{}}
	if len(status.History) > 0 {
		// There is usually no such key.
		_ = json.Unmarshal([]byte(status.History[0].Metadata[Key]), &record)
	}
	return record
}
