package v1

// FakeProvider serves values that are written in the store itself.
type FakeProvider struct {
	// The values.
	Data []FakeValue `json:"data"`
	// What the health check reports: 0 (default) ready, 1 unknown, 2 an error.
	ValidationResult int32 `json:"validationResult,omitempty"`
}

// FakeValue is one secret of a fake store.
type FakeValue struct {
	// The secret's key.
	Key string `json:"key"`
	// The secret's value.
	Value string `json:"value"`
	// The secret's version. A reference must name the same one.
	Version string `json:"version,omitempty"`
}
