package v1

// VaultProvider reads from a Vault KV engine.
type VaultProvider struct{}
