package v1

// Template arranges the fetched values in the target. Precedence, lowest first: the fetched values, templateFrom in order, data.
// +kubebuilder:validation:XValidation:rule="self.?type.orValue('Opaque') != 'bootstrap.kubernetes.io/token'",message="a bootstrap token is a credential of the cluster and cannot be a target"
// +kubebuilder:validation:XValidation:rule="self.?type.orValue('Opaque') != 'kubernetes.io/service-account-token' || !(has(self.metadata) && has(self.metadata.annotations) && 'kubernetes.io/service-account.name' in self.metadata.annotations)",message="a service-account-token Secret may not name a ServiceAccount"
// +kubebuilder:validation:XValidation:rule="self.?type.orValue('Opaque') != 'kubernetes.io/service-account-token' || !has(self.templateFrom) || !self.templateFrom.exists(t, has(t.target) && t.target.matches('^(?i)(annotations|manifest)$'))",message="a service-account-token Secret may not template its annotations"
// +kubebuilder:validation:XValidation:rule="!has(self.templateFrom) || size(self.templateFrom) < 2 || !self.templateFrom.exists(t, has(t.target) && t.target.matches('^(?i)manifest$'))",message="a templateFrom entry with the target Manifest must be the only one"
type Template struct {
	// The Secret's type. By default a new Secret is `Opaque`, and one that exists keeps its type.
	Type string `json:"type,omitempty"`
	// The template language. Only `v2`: Go templates with sprig's functions.
	// +kubebuilder:validation:Enum=v2
	EngineVersion string `json:"engineVersion,omitempty"`
	// Whether the target gets only what the templates give (`Replace`, default), or the fetched values too (`Merge`).
	// With neither data nor templateFrom it always gets the fetched values.
	MergePolicy TemplateMergePolicy `json:"mergePolicy,omitempty"`
	// The target's labels, annotations and finalizers.
	Metadata TemplateMetadata `json:"metadata,omitempty,omitzero"`
	// Keys of the target, each with a template for its text.
	Data map[string]string `json:"data,omitempty"`
	// Templates for any part of the target, applied in order.
	// +kubebuilder:validation:MaxItems=1024
	TemplateFrom []TemplateFrom `json:"templateFrom,omitempty"`
	// Other delimiters than `{{` and `}}`, for ExternalSecrets inside Helm charts.
	Delimiters *Delimiters `json:"delimiters,omitempty"`
	// How a value enters YAML or JSON. Under `Structured` (default) it is one scalar and cannot change the document.
	// Under `Text` it is pasted as it is, also into the documents that `formats` names.
	Interpolation Interpolation `json:"interpolation,omitempty"`
	// The format of the string under each key: `YAML`, `JSON` or `Text`. No value can change the structure of the first two.
	// By default the key's name decides: `*.yaml`, `*.yml`, `oidc.config`, `dex.config` and Helm values are YAML,
	// and `*.json`, `.dockerconfigjson` and `.dockercfg` are JSON.
	Formats map[string]Format `json:"formats,omitempty"`
}

// Format is the syntax of a string that another program reads.
// +kubebuilder:validation:Enum=YAML;JSON;Text
type Format string

// The formats.
const (
	FormatYAML Format = "YAML"
	FormatJSON Format = "JSON"
	FormatText Format = "Text"
)

// TemplateMergePolicy says whether fetched values reach the target beside the templates' output.
// +kubebuilder:validation:Enum=Replace;Merge
type TemplateMergePolicy string

// The template merge policies.
const (
	TemplateReplace TemplateMergePolicy = "Replace"
	TemplateMerge   TemplateMergePolicy = "Merge"
)

// Interpolation says how a value enters YAML.
// +kubebuilder:validation:Enum=Structured;Text
type Interpolation string

// The kinds of interpolation.
const (
	InterpolationStructured Interpolation = "Structured"
	InterpolationText       Interpolation = "Text"
)

// Delimiters enclose a template's actions.
type Delimiters struct {
	// What opens an action.
	// +kubebuilder:validation:MinLength=1
	Left string `json:"left"`
	// What closes an action.
	// +kubebuilder:validation:MinLength=1
	Right string `json:"right"`
}

// DelimitersOr gives the template's own delimiters, if it has any. It may be called on nil.
func (t *Template) DelimitersOr(fallback Delimiters) Delimiters {
	if t == nil || t.Delimiters == nil {
		return fallback
	}
	return *t.Delimiters
}

// TemplateMetadata is the metadata of a target.
type TemplateMetadata struct {
	// Labels, whose values are templates.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations, whose values are templates.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Finalizers.
	Finalizers []string `json:"finalizers,omitempty"`
}

// TemplateFrom is a template and the part of the target that it fills.
type TemplateFrom struct {
	// Templates in a ConfigMap of this namespace.
	ConfigMap *TemplateRef `json:"configMap,omitempty"`
	// Templates in a Secret of this namespace.
	Secret *TemplateRef `json:"secret,omitempty"`
	// A template whose output is YAML.
	Literal *string `json:"literal,omitempty"`
	// Where the output goes: `Data` (default), `Labels`, `Annotations`, `Spec`, a path such as `spec.hosts[name=a].files["b.c"]`,
	// or `Manifest` for the whole object.
	// +kubebuilder:validation:MaxLength=1024
	Target string `json:"target,omitempty"`
	// How the rendered values are decoded: `None` (default), `Base64`, `Base64URL` or `Auto`.
	ValuesDecodingStrategy DecodingStrategy `json:"valuesDecodingStrategy,omitempty"`
}

// TemplateRef picks templates from a ConfigMap or Secret.
type TemplateRef struct {
	// The object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The keys that hold templates.
	Items []TemplateItem `json:"items"`
}

// TemplateItem is one key that holds a template.
type TemplateItem struct {
	// The key.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
	// Whether the output is the value of this key (`Values`, default) or YAML with keys of its own (`KeysAndValues`).
	TemplateAs TemplateScope `json:"templateAs,omitempty"`
}

// TemplateScope says what a template's output stands for.
// +kubebuilder:validation:Enum=Values;KeysAndValues
type TemplateScope string

// The template scopes.
const (
	TemplateValues        TemplateScope = "Values"
	TemplateKeysAndValues TemplateScope = "KeysAndValues"
)
