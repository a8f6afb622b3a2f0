package kustomization

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/flux/held"
)

// holds decides, in one reconcile, which objects wait for a person.
type holds struct {
	*pass
	record held.Record
	// waiting has all that are held, and updates those of them that are still in the build.
	waiting, updates []*unstructured.Unstructured
	grew             bool
}

func (p *pass) newHolds() *holds { return &holds{pass: p, record: held.Stored(&p.object.Status)} }

// keep begins a hold for an object that is suspect, and keeps one that is held and not confirmed.
func (h *holds) keep(live *unstructured.Unstructured, suspect bool) bool {
	confirm := h.object.Annotations[v1.AnnotationConfirm]
	hasHeldObject := utils.IsNamespace(live) && slices.ContainsFunc(h.waiting, func(other *unstructured.Unstructured) bool { return other.GetNamespace() == live.GetName() })
	used, isHeld := h.record.Objects[apply.InventoryID(live)]
	if !isHeld && !hasHeldObject && !suspect {
		return false
	}
	h.record.Used = h.record.Used.With(confirm)
	if isHeld && !hasHeldObject && used.IsNew(confirm) {
		return false
	}
	h.record.Objects[apply.InventoryID(live)], h.grew = h.record.Used, h.grew || !isHeld
	h.waiting = append(h.waiting, live)
	return true
}

// keepPlacement holds an update by which a variable would have a release removed and installed anew.
func (h *holds) keepPlacement(ctx context.Context, live, object *unstructured.Unstructured) bool {
	before, after := build.PlacementOf(live), build.PlacementOf(object)
	if maps.Equal(before, after) {
		return false
	}
	suspect := false
	for field, written := range h.built.Placements[object] {
		suspect = suspect || before[field] != after[field] && h.changedByVariable(ctx, written, before[field])
	}
	if !h.keep(live, suspect) {
		return false
	}
	h.updates = append(h.updates, live)
	return true
}

// store ends the holds of the objects that neither wait for an update nor are among the remaining stale ones, and reports the others.
func (h *holds) store(ctx context.Context, remaining []*unstructured.Unstructured) {
	h.record.Updates = nil
	for _, live := range h.updates {
		h.record.Updates = append(h.record.Updates, apply.InventoryID(live))
	}
	maps.DeleteFunc(h.record.Objects, func(id string, _ v1.UsedValues) bool {
		return !slices.Contains(h.record.Updates, id) && !slices.ContainsFunc(remaining, func(object *unstructured.Unstructured) bool { return apply.InventoryID(object) == id })
	})
	history := &h.object.Status.History
	if len(h.record.Objects)+len(h.record.Used) > 0 {
		if len(*history) == 0 {
			h.remember(meta.ProgressingReason)
		}
		// Strings always have a JSON form.
		text, _ := json.Marshal(h.record)
		metadata := map[string]string{}
		maps.Copy(metadata, (*history)[0].Metadata)
		metadata[held.Key], (*history)[0].Metadata = string(text), metadata
	} else if len(*history) > 0 {
		delete((*history)[0].Metadata, held.Key)
	}
	h.metrics.setHeld(h.key, len(h.waiting))
	h.announce(ctx, h.updates, "these objects are not updated, since a variable has changed where or under which name they install, which removes what they have installed; to update them")
	h.announce(ctx, slices.DeleteFunc(slices.Clone(h.waiting), func(live *unstructured.Unstructured) bool { return slices.Contains(h.updates, live) }),
		"these objects are not pruned, since a variable, or a move to another Kustomization that went wrong, may have taken them out of the build; to delete them")
}

func (h *holds) announce(ctx context.Context, objects []*unstructured.Unstructured, cause string) {
	if len(objects) == 0 {
		return
	}
	message := fmt.Sprintf("%s, %s:\n%s", cause, v1.AdviceConfirm, utils.FmtUnstructuredList(objects))
	log.FromContext(ctx).Info(message, "reason", v1.ReasonHeld)
	if h.grew {
		h.warn(v1.ReasonHeld, message)
	} else {
		// Events expire, so this one is repeated. A chat needs it once.
		h.cluster.Events.Event(h.object, corev1.EventTypeWarning, v1.ReasonHeld, shorten(message))
	}
}
