package v1

// Rewrite is one change to the keys of a dataFrom entry.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Rewrite struct {
	// Replaces matches in each key.
	Regexp *RewriteRegexp `json:"regexp,omitempty"`
	// Makes each key from a template.
	Transform *RewriteTransform `json:"transform,omitempty"`
	// Merges values that are JSON objects into one set of keys.
	Merge *RewriteMerge `json:"merge,omitempty"`
}

// RewriteRegexp replaces matches in each key.
type RewriteRegexp struct {
	// The RE2 expression to match.
	Source string `json:"source"`
	// Its replacement, in which `$1` is the first group.
	Target string `json:"target"`
}

// RewriteTransform makes each key from a template.
type RewriteTransform struct {
	// A template in which `.value` is the key.
	Template string `json:"template"`
}

// RewriteMerge merges JSON objects: first those outside priority, sorted by key, then those in it.
type RewriteMerge struct {
	// The key that gets the merged object under the strategy `JSON`.
	Into string `json:"into,omitempty"`
	// Keys to merge last, in this order.
	Priority []string `json:"priority,omitempty"`
	// Whether a priority key that does not exist is an error (`Strict`, default) or is skipped (`IgnoreNotFound`).
	PriorityPolicy MergePriorityPolicy `json:"priorityPolicy,omitempty"`
	// Whether a key in two objects is an error (`Error`, default) or the last wins (`Ignore`).
	ConflictPolicy MergeConflictPolicy `json:"conflictPolicy,omitempty"`
	// `Extract` (default) gives the merged keys. `JSON` keeps the input keys and adds the merged object under into.
	Strategy MergeStrategy `json:"strategy,omitempty"`
}

// MergePriorityPolicy says what a missing priority key means.
// +kubebuilder:validation:Enum=Strict;IgnoreNotFound
type MergePriorityPolicy string

// The priority policies.
const (
	MergePriorityStrict         MergePriorityPolicy = "Strict"
	MergePriorityIgnoreNotFound MergePriorityPolicy = "IgnoreNotFound"
)

// MergeConflictPolicy says what a key in two merged objects means.
// +kubebuilder:validation:Enum=Error;Ignore
type MergeConflictPolicy string

// The conflict policies.
const (
	MergeConflictError  MergeConflictPolicy = "Error"
	MergeConflictIgnore MergeConflictPolicy = "Ignore"
)

// MergeStrategy says what a merge gives.
// +kubebuilder:validation:Enum=Extract;JSON
type MergeStrategy string

// The merge strategies.
const (
	MergeExtract MergeStrategy = "Extract"
	MergeJSON    MergeStrategy = "JSON"
)
