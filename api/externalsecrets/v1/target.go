package v1

import "cmp"

// Target is the object that an ExternalSecret writes, always in its own namespace.
// +kubebuilder:validation:XValidation:rule="self.?deletionPolicy.orValue('Retain') != 'Delete' || self.?creationPolicy.orValue('Owner') in ['Owner', 'Orphan']",message="deletionPolicy Delete needs creationPolicy Owner or Orphan"
// +kubebuilder:validation:XValidation:rule="self.?deletionPolicy.orValue('Retain') != 'Merge' || self.?creationPolicy.orValue('Owner') != 'None'",message="deletionPolicy Merge cannot go with creationPolicy None"
// +kubebuilder:validation:XValidation:rule="self.?updatePolicy.orValue('Replace') != 'Recreate' || self.?creationPolicy.orValue('Owner') == 'Owner'",message="updatePolicy Recreate needs creationPolicy Owner"
// +kubebuilder:validation:XValidation:rule="!has(self.template) || !has(self.template.templateFrom) || self.?manifest.?kind.orValue(self.?manifest.?Kind.orValue('Secret')) != 'Secret' || self.?manifest.?apiVersion.orValue(self.?manifest.?APIVersion.orValue('v1')) != 'v1' || self.template.templateFrom.all(t, !has(t.target) || t.target.matches('^(?i)(|data|labels|annotations|manifest)$'))",message="a Secret takes only the templateFrom targets Data, Labels, Annotations and Manifest"
// +kubebuilder:validation:XValidation:rule="!self.?rollout.orValue(false) || self.?manifest.?kind.orValue(self.?manifest.?Kind.orValue('Secret')) in ['Secret', 'ConfigMap'] && self.?manifest.?apiVersion.orValue(self.?manifest.?APIVersion.orValue('v1')) == 'v1'",message="rollout needs a Secret or ConfigMap as the target"
type Target struct {
	// The target's name. By default, the ExternalSecret's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name,omitempty"`
	// The target's kind, if it is not a Secret. Other kinds are not meant for secrets: more people can usually read them.
	// The controller needs `--unsafe-allow-non-secret-targets` for them.
	Manifest *Manifest `json:"manifest,omitempty"`
	// `Owner` (default) creates the target, or takes it over if that loses nothing, removes the keys of others, and has it collected with the ExternalSecret.
	// `Orphan` does the same with no owner reference, and repairs only at a refresh. `Merge` adds to a target that exists.
	// `CreateOrMerge` also creates it. `None` writes nothing. On a custom resource the fields of others always stay.
	CreationPolicy CreationPolicy `json:"creationPolicy,omitempty"`
	// `Replace` (default) writes new values over old ones. `IfNotExists` changes no key or field that the target has.
	// `Recreate` deletes and creates a target whose immutable fields refuse the update.
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`
	// What follows when the store no longer has a secret. `Retain` (default) fails and leaves the target as it is.
	// `Delete` drops the key, and deletes the target once no data is left. `Merge` drops the key and never deletes the target.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Marks a Secret or ConfigMap as immutable. The content of a target that exists is never rewritten, whatever its kind.
	Immutable bool `json:"immutable,omitempty"`
	// Restarts the Deployments, StatefulSets and DaemonSets that use the target, or a copy of it, when its content changes.
	// The target must be a Secret or ConfigMap, and the `rollout` controller must run.
	Rollout bool `json:"rollout,omitempty"`
	// A ServiceAccount in this namespace, as which the target is read and written.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// How the values are arranged in the target. With no template, a Secret or ConfigMap gets them
	// under `data` and any other kind under `spec.data`, with the ExternalSecret's labels and annotations.
	Template *Template `json:"template,omitempty"`
}

// Creation is the creation policy in force.
func (t *Target) Creation() CreationPolicy { return cmp.Or(t.CreationPolicy, CreationOwner) }

// Deletion is the deletion policy in force.
func (t *Target) Deletion() DeletionPolicy { return cmp.Or(t.DeletionPolicy, DeletionRetain) }

// KeepsContent reports whether the keys or fields that a target has are never rewritten.
func (t *Target) KeepsContent() bool {
	return t.UpdatePolicy == UpdateIfNotExists || t.Immutable && t.UpdatePolicy != UpdateRecreate
}

// Manifest names the kind of a target.
// +kubebuilder:validation:XValidation:rule="has(self.apiVersion) != has(self.APIVersion)",message="set apiVersion, in one spelling"
// +kubebuilder:validation:XValidation:rule="has(self.kind) != has(self.Kind)",message="set kind, in one spelling"
type Manifest struct {
	// The target's API version, such as `v1` or `helm.toolkit.fluxcd.io/v2`.
	// +kubebuilder:validation:MinLength=1
	APIVersion string `json:"apiVersion,omitempty"`
	// The target's kind, such as `ConfigMap`.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind,omitempty"`
	// Another spelling of apiVersion.
	// +kubebuilder:validation:MinLength=1
	CapitalAPIVersion string `json:"APIVersion,omitempty"`
	// Another spelling of kind.
	// +kubebuilder:validation:MinLength=1
	CapitalKind string `json:"Kind,omitempty"`
}

// CreationPolicy says whether the target is created and who owns it.
// +kubebuilder:validation:Enum=Owner;Orphan;Merge;CreateOrMerge;None
type CreationPolicy string

// The creation policies.
const (
	CreationOwner         CreationPolicy = "Owner"
	CreationOrphan        CreationPolicy = "Orphan"
	CreationMerge         CreationPolicy = "Merge"
	CreationCreateOrMerge CreationPolicy = "CreateOrMerge"
	CreationNone          CreationPolicy = "None"
)

// Merges reports whether the policy shares the target with others.
func (p CreationPolicy) Merges() bool { return p == CreationMerge || p == CreationCreateOrMerge }

// UpdatePolicy says how a target that exists is changed.
// +kubebuilder:validation:Enum=Replace;IfNotExists;Recreate
type UpdatePolicy string

// The update policies.
const (
	UpdateReplace     UpdatePolicy = "Replace"
	UpdateIfNotExists UpdatePolicy = "IfNotExists"
	UpdateRecreate    UpdatePolicy = "Recreate"
)

// DeletionPolicy says what follows when a store no longer has a secret.
// +kubebuilder:validation:Enum=Retain;Delete;Merge
type DeletionPolicy string

// The deletion policies.
const (
	DeletionRetain DeletionPolicy = "Retain"
	DeletionDelete DeletionPolicy = "Delete"
	DeletionMerge  DeletionPolicy = "Merge"
)

// TargetReference identifies a target in its ExternalSecret's namespace.
// +structType=atomic
type TargetReference struct {
	// The target's API version.
	APIVersion string `json:"apiVersion"`
	// The target's kind.
	Kind string `json:"kind"`
	// The target's name.
	Name string `json:"name"`
}

// IsSecret reports whether the target is a core Secret.
func (r TargetReference) IsSecret() bool { return r.APIVersion == "v1" && r.Kind == SecretKind }

// IsConfigMap reports whether the target is a core ConfigMap.
func (r TargetReference) IsConfigMap() bool { return r.APIVersion == "v1" && r.Kind == ConfigMapKind }

// String gives the kind and name, for messages.
func (r TargetReference) String() string { return r.Kind + " " + r.Name }

// TargetReference is the object that the spec asks for.
func (e *ExternalSecret) TargetReference() TargetReference {
	ref := TargetReference{APIVersion: "v1", Kind: SecretKind, Name: cmp.Or(e.Spec.Target.Name, e.Name)}
	if manifest := e.Spec.Target.Manifest; manifest != nil {
		ref.APIVersion = cmp.Or(manifest.APIVersion, manifest.CapitalAPIVersion)
		ref.Kind = cmp.Or(manifest.Kind, manifest.CapitalKind)
	}
	return ref
}
