package state

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/staterules"
)

const (
	fieldManager = "inlay-state"
	// freePatches is how often a patch may be undone before that counts as a fight.
	freePatches = 3
	// patchMemory outlasts the longest backoff, and the ten minutes at which GitOps tools commonly revert.
	patchMemory = 30 * time.Minute
)

// patchHistory counts the patches of one object that worked, each within patchMemory of the one before.
type patchHistory struct {
	patches int
	// backedOff says that the undoing of the last has had its backoff.
	backedOff bool
}

func (s *session) historyOf(target objectVersion) patchHistory {
	stored, _ := s.patched.Get(target.uid)
	history, _ := stored.(patchHistory)
	return history
}

// backOffIfUndone backs off from an object that keeps offending again after it was fixed.
func (s *session) backOffIfUndone(target objectVersion) bool {
	history := s.historyOf(target)
	if history.patches < freePatches || history.backedOff {
		return false
	}
	s.patched.Set(target.uid, patchHistory{history.patches, true}, patchMemory)
	message := fmt.Sprintf("the patch has been undone %d times; does another controller manage the field?", history.patches)
	s.results.backOff(target, &failure{datapiov1.ReasonPatchUndone, message}, history.patches-freePatches)
	return true
}

// patch writes only what a dry run shows to fix the object. A mistake in the match would otherwise change every object, and fix none.
func (s *session) patch(ctx context.Context, target objectVersion, patch map[string]any) {
	if s.hold.Load() != nil {
		return
	}
	preview, err := s.sendPatch(ctx, target, patch, metav1.DryRunAll)
	if err != nil {
		s.refused(ctx, actionPatch, "", target, patch, err)
		return
	}
	if !s.isRemediated(preview) {
		s.failed(ctx, actionPatch, target, &failure{datapiov1.ReasonPatchIneffective, "the patch would not make it comply, so it is not applied"})
		return
	}

	patched, err := s.sendPatch(ctx, target, patch)
	switch {
	case err != nil:
		s.refused(ctx, actionPatch, datapiov1.EventPatched, target, patch, err)
	case !s.isRemediated(patched):
		// An admission webhook can treat a dry run differently.
		s.audit(ctx, datapiov1.EventPatched, datapiov1.EventPatched, target)
		s.failed(ctx, actionPatch, target, &failure{datapiov1.ReasonPatchIneffective, "the patch was applied, but does not make it comply"})
	default:
		s.patched.Set(target.uid, patchHistory{patches: s.historyOf(target).patches + 1}, patchMemory)
		s.succeeded(ctx, actionPatch, datapiov1.EventPatched, target)
	}
}

func (s *session) isRemediated(object *unstructured.Unstructured) bool {
	return !s.scope.Includes(object) || s.rule.Judge(object.Object).Outcome == staterules.Complies
}

func (s *session) sendPatch(ctx context.Context, target objectVersion, patch map[string]any, dryRun ...string) (*unstructured.Unstructured, error) {
	locked := unstructured.Unstructured{Object: runtime.DeepCopyJSON(patch)}
	locked.SetUID(target.uid)
	locked.SetResourceVersion(target.version)
	body, err := json.Marshal(locked.Object)
	if err != nil {
		return nil, err
	}
	send := func(format types.PatchType) (*unstructured.Unstructured, error) {
		options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
		return s.objects.Namespace(target.key.Namespace).Patch(ctx, target.key.Name, format, body, options)
	}
	if !s.refusesStrategic.Load() {
		if patched, err := send(types.StrategicMergePatchType); !apierrors.IsUnsupportedMediaType(err) {
			return patched, err
		}
		s.refusesStrategic.Store(true)
	}
	return send(types.MergePatchType)
}
