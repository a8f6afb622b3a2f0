package v1

import (
	"crypto/sha3"
	"fmt"
)

// The marks are those of External Secrets Operator, bit for bit, so that either controller takes over from the other with no write.
const (
	// LabelManaged is "true" on every target.
	LabelManaged = "reconcile.external-secrets.io/managed"
	// LabelCreatedBy holds OwnerHash on a target under creationPolicy Owner.
	LabelCreatedBy = "reconcile.external-secrets.io/created-by"
	// AnnotationDataHash holds DataHash of all the keys of a Secret or ConfigMap.
	AnnotationDataHash = "reconcile.external-secrets.io/data-hash"
	// FinalizerCleanup holds an ExternalSecret until its target is deleted.
	FinalizerCleanup = "externalsecrets.external-secrets.io/externalsecret-cleanup"

	// FieldManagerPrefix starts the field manager of every ExternalSecret.
	FieldManagerPrefix = "externalsecrets.external-secrets.io/"
	// OperatorFieldManager is the one name under which External Secrets Operator writes every object that is not a Secret.
	OperatorFieldManager = "external-secrets"

	maxFieldManagerLength = 63
)

// AnnotationRollout is "true" on the target of an ExternalSecret with target.rollout. A workload on which it is "false" is never restarted.
const AnnotationRollout = "inlay.dev/rollout"

// DataHash is the value of AnnotationDataHash on a Secret, and on a ConfigMap with binaryData.
func DataHash(data map[string][]byte) string { return printedHash(data) }

// ContentHash is the value of AnnotationDataHash for the data of any other ConfigMap.
// External Secrets Operator also puts that of its spec on a custom resource.
func ContentHash(content map[string]any) string { return printedHash(content) }

// OwnerHash is the value of LabelCreatedBy.
func (e *ExternalSecret) OwnerHash() string { return printedHash(e.Namespace + "/" + e.Name) }

// SyncVersion is the value of status.syncedResourceVersion once the ExternalSecret, as it is now, has synced.
func (e *ExternalSecret) SyncVersion() string {
	metadata := struct{ annotations, labels map[string]string }{e.Annotations, e.Labels}
	return fmt.Sprintf("%d-%s", e.Generation, printedHash(metadata))
}

// FieldManager is the name under which the ExternalSecret writes its target.
func (e *ExternalSecret) FieldManager() string {
	if manager := FieldManagerPrefix + e.Name; len(manager) <= maxFieldManagerLength {
		return manager
	}
	return FieldManagerPrefix + "sha3/" + printedHash(e.Name)
}

func printedHash[T any](value T) string {
	return fmt.Sprintf("%x", sha3.Sum224(fmt.Appendf(nil, "%+v", value)))
}
