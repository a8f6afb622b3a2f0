package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// StateReconciler observes one kind, describes the objects that comply, and deletes, patches or asks a webhook about the rest.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=strecon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.observe.kind`
// +kubebuilder:printcolumn:name="Observed",type=integer,JSONPath=`.status.observed`
// +kubebuilder:printcolumn:name="Offending",type=integer,JSONPath=`.status.offending`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StateReconciler struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The rule.
	Spec StateReconcilerSpec `json:"spec"`
	// What the rule has found.
	Status StateReconcilerStatus `json:"status,omitempty,omitzero"`
}

// StateReconcilerList is a list of StateReconcilers.
// +kubebuilder:object:root=true
type StateReconcilerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StateReconciler `json:"items"`
}

// A mistyped dryRun or labelSelector that the API server pruned would leave a rule that deletes more than was meant.
// So these types keep unknown fields, and refuse them by their count.

// StateReconcilerSpec is a rule.
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.observe) ? 1 : 0) + (has(self.match) ? 1 : 0) + (has(self.reconcile) ? 1 : 0) + (has(self.dryRun) ? 1 : 0) + (has(self.maxDeletions) ? 1 : 0)",message="no other field than observe, match, reconcile, dryRun and maxDeletions may be set"
type StateReconcilerSpec struct {
	// The objects to judge.
	Observe Observer `json:"observe"`
	// The objects that comply. The others are offenders.
	Match Pattern `json:"match"`
	// What to do with an offender.
	Reconcile Action `json:"reconcile"`
	// Only report the offenders: change nothing, and call no webhook.
	DryRun bool `json:"dryRun,omitempty"`
	// The most objects that the rule may delete in ten minutes. A rule that would delete more is held, and deletes none.
	// The default is 25, and 0 for Namespaces, PersistentVolumeClaims, PersistentVolumes and CRDs.
	// +kubebuilder:validation:Minimum=0
	MaxDeletions *int32 `json:"maxDeletions,omitempty"`
}

// Observer selects objects of one kind.
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.apiVersion) ? 1 : 0) + (has(self.kind) ? 1 : 0) + (has(dyn(self).namespaces) ? 1 : 0) + (has(self.labelSelector) ? 1 : 0)",message="no other field than apiVersion, kind, namespaces and labelSelector may be set"
type Observer struct {
	// Their API version, such as `v1` or `apps/v1`.
	// +kubebuilder:validation:Pattern=`^([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*$`
	APIVersion string `json:"apiVersion"`
	// Their kind.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// `*`, or a list of namespaces. `kube-system` and the controller's own namespace are observed only when the list names them.
	// A namespaced kind needs it. For the kind Namespace it selects by name, and other cluster-scoped kinds ignore it.
	Namespaces *apiextensionsv1.JSON `json:"namespaces,omitempty"`
	// Only the objects with these labels. An empty `matchLabels` is refused: it is what remains of a label with no value, and would select all.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)",message="no other field than matchLabels and matchExpressions may be set"
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in (has(e.values) && size(e.values) > 0 ? ['In', 'NotIn'] : ['Exists', 'DoesNotExist']))",message="an operator is In or NotIn with values, or Exists or DoesNotExist without"
	// +kubebuilder:validation:XValidation:rule="!has(self.matchLabels) || size(self.matchLabels) > 0",message="matchLabels is empty, or its label has no value; leave it out to select all"
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Pattern is a condition on an object.
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.oneOf) ? 1 : 0) + (has(self.allOf) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(dyn(self).where) ? 1 : 0) + (has(self.cel) ? 1 : 0)",message="no other field than oneOf, allOf, field, where and cel may be set"
// +kubebuilder:validation:XValidation:rule="[has(self.oneOf), has(self.allOf), has(self.field), has(self.cel)].exists_one(given, given)",message="a pattern has exactly one of oneOf, allOf, field and cel"
// +kubebuilder:validation:XValidation:rule="has(self.field) == has(dyn(self).where)",message="field and where go together"
type Pattern struct {
	// Patterns like this one, of which at least one must hold.
	// +kubebuilder:validation:MinItems=1
	OneOf []runtime.RawExtension `json:"oneOf,omitempty"`
	// Patterns like this one, which must all hold.
	// +kubebuilder:validation:MinItems=1
	AllOf []runtime.RawExtension `json:"allOf,omitempty"`
	// The JSONPath of a field, such as `spec.containers[*].image`. Every value that it reaches must meet `where`, so an object that lacks the field complies.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field,omitempty"`
	// An operator and a value. The operators are `$eq`, `$ne`, `$lt`, `$lte`, `$gt`, `$gte`, `$in` and `$nin`.
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=2
	Where []apiextensionsv1.JSON `json:"where,omitempty"`
	// A CEL expression that is true if `object` complies.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	CEL string `json:"cel,omitempty"`
}

// Action is what happens to an offender.
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="size(dyn(self)) == (has(self.deleteExtras) ? 1 : 0) + (has(self.patch) ? 1 : 0) + (has(self.webhook) ? 1 : 0) + (has(self.caBundle) ? 1 : 0) + (has(self.timeout) ? 1 : 0)",message="no other field than deleteExtras, patch, webhook, caBundle and timeout may be set"
// +kubebuilder:validation:XValidation:rule="[has(self.deleteExtras), has(self.patch), has(self.webhook)].exists_one(given, given)",message="exactly one of deleteExtras, patch and webhook must be set"
// +kubebuilder:validation:XValidation:rule="has(self.webhook) || !has(self.caBundle) && !has(self.timeout)",message="caBundle and timeout need a webhook"
// +kubebuilder:validation:XValidation:rule="!has(self.caBundle) || !has(self.webhook) || !self.webhook.startsWith('http:')",message="caBundle needs an https URL"
type Action struct {
	// If true, delete it. If false, only report it.
	DeleteExtras *bool `json:"deleteExtras,omitempty"`
	// A strategic merge patch for it. A custom resource gets it as a JSON merge patch.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MinProperties=1
	Patch *runtime.RawExtension `json:"patch,omitempty"`
	// The URL of a webhook that decides.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() in ['http', 'https'] && size(url(self).getHostname()) > 0",message="must be an http or https URL"
	Webhook string `json:"webhook,omitempty"`
	// The PEM certificates that the webhook's certificate is checked against, in place of the system's.
	CABundle []byte `json:"caBundle,omitempty"`
	// How long the webhook has to answer. The default is `10s`, and the most is `1m`.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s') && duration(self) <= duration('1m')",message="must be a duration above 0s and up to 1m"
	Timeout string `json:"timeout,omitempty"`
}
