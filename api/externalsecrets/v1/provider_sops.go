package v1

// SOPSProvider reads from files encrypted with SOPS.
type SOPSProvider struct{}
