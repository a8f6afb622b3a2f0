package v1

// Data is one value and the key that it gets.
type Data struct {
	// The value's key in the target, and its name in templates.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	SecretKey string `json:"secretKey"`
	// Where the value is in the store.
	RemoteRef RemoteRef `json:"remoteRef"`
	// Another store than spec.secretStoreRef.
	SourceRef *StoreSourceRef `json:"sourceRef,omitempty"`
}

// StoreSourceRef overrides the store of one entry.
type StoreSourceRef struct {
	// The store to read this entry from.
	StoreRef *SecretStoreRef `json:"storeRef,omitempty"`
}

// RemoteRef locates a value in a store.
type RemoteRef struct {
	// The secret's name or path in the store.
	Key string `json:"key"`
	// A part of the secret: a key of that name, or else a gjson path. By default, the whole secret.
	// It may have 1,024 bytes and one `@tostr` or one multipath of 8 parts. A multipath or literal after `#.`, `@dig`, `@group`, `@pretty` and a deep `@flatten` are refused.
	Property string `json:"property,omitempty"`
	// The secret's version, as the store spells it. By default, the newest.
	Version string `json:"version,omitempty"`
	// `None` (default) reads the secret's value, and `Fetch` its tags or metadata.
	MetadataPolicy MetadataPolicy `json:"metadataPolicy,omitempty"`
	// Skips a secret that the store does not have, and lists it in the Ready condition.
	Optional bool `json:"optional,omitempty"`

	Conversions `json:",inline"`
}

// Conversions says how fetched keys and values are changed before use.
type Conversions struct {
	// What replaces a character that a key may not hold: `_` under `Default`, or its code point, as in `_U002f_`, under `Unicode`.
	// It applies only where there is no rewrite.
	ConversionStrategy ConversionStrategy `json:"conversionStrategy,omitempty"`
	// How values are decoded: `None` (default), `Base64`, `Base64URL`, or `Auto`, which tries both and otherwise leaves the value.
	DecodingStrategy DecodingStrategy `json:"decodingStrategy,omitempty"`
	// Whether a value with a NUL byte passes (`Ignore`, default) or fails the sync (`Fail`).
	NullBytePolicy NullBytePolicy `json:"nullBytePolicy,omitempty"`
}

// MetadataPolicy chooses between a secret's value and its metadata.
// +kubebuilder:validation:Enum=None;Fetch
type MetadataPolicy string

// The metadata policies.
const (
	MetadataNone  MetadataPolicy = "None"
	MetadataFetch MetadataPolicy = "Fetch"
)

// ConversionStrategy says how a key is made valid.
// +kubebuilder:validation:Enum=Default;Unicode
type ConversionStrategy string

// The conversion strategies.
const (
	ConversionDefault ConversionStrategy = "Default"
	ConversionUnicode ConversionStrategy = "Unicode"
)

// DecodingStrategy says how a value is decoded.
// +kubebuilder:validation:Enum=None;Auto;Base64;Base64URL
type DecodingStrategy string

// The decoding strategies.
const (
	DecodeNone      DecodingStrategy = "None"
	DecodeAuto      DecodingStrategy = "Auto"
	DecodeBase64    DecodingStrategy = "Base64"
	DecodeBase64URL DecodingStrategy = "Base64URL"
)

// NullBytePolicy says whether a value may hold a NUL byte.
// +kubebuilder:validation:Enum=Ignore;Fail
type NullBytePolicy string

// The NUL byte policies.
const (
	NullByteIgnore NullBytePolicy = "Ignore"
	NullByteFail   NullBytePolicy = "Fail"
)

// DataFrom is a set of values from one source.
// +kubebuilder:validation:XValidation:rule="has(self.sourceRef) && has(self.sourceRef.generatorRef) ? !has(self.extract) && !has(self.find) : has(self.extract) != has(self.find)",message="set exactly one of extract, find and sourceRef.generatorRef"
type DataFrom struct {
	// Reads one secret and splits it into its keys.
	Extract *RemoteRef `json:"extract,omitempty"`
	// Reads every secret that matches, each under its name.
	Find *Find `json:"find,omitempty"`
	// Changes to the keys, applied in order.
	Rewrite []Rewrite `json:"rewrite,omitempty"`
	// Another store than spec.secretStoreRef, or a generator.
	SourceRef *SourceRef `json:"sourceRef,omitempty"`
}

// SourceRef names the store or generator of a dataFrom entry.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type SourceRef struct {
	// The store to read this entry from.
	StoreRef *SecretStoreRef `json:"storeRef,omitempty"`
	// The generator that makes this entry's values.
	GeneratorRef *GeneratorRef `json:"generatorRef,omitempty"`
}

// GeneratorRef names a generator in the ExternalSecret's namespace, or a ClusterGenerator.
type GeneratorRef struct {
	// The generator's API version. Default `generators.external-secrets.io/v1alpha1`.
	APIVersion string `json:"apiVersion,omitempty"`
	// The generator's kind, such as `Password`.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// The generator's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Keeps the first output in a Secret that the ExternalSecret owns, so that it stays while other values refresh.
	Keep bool `json:"keep,omitempty"`
}

// Find searches a store.
type Find struct {
	// The folder or prefix to search in.
	Path *string `json:"path,omitempty"`
	// Matches secrets by name.
	Name *FindName `json:"name,omitempty"`
	// Matches secrets that have all these tags.
	Tags map[string]string `json:"tags,omitempty"`

	Conversions `json:",inline"`
}

// FindName matches secrets by name.
type FindName struct {
	// An RE2 expression, not anchored.
	RegExp string `json:"regexp,omitempty"`
}
