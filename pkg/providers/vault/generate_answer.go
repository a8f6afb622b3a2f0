package vault

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/pkg/providers"
)

// dynamicAnswer is what an engine gives for a dynamic secret.
type dynamicAnswer struct {
	LeaseID       string          `json:"lease_id"`
	LeaseDuration int64           `json:"lease_duration"`
	MountType     string          `json:"mount_type"`
	Data          json.RawMessage `json:"data"`
	Auth          json.RawMessage `json:"auth"`
}

// result gives a part of the answer, whose whole text is body, spelled as External Secrets Operator does.
func (a dynamicAnswer) result(part v1alpha1.VaultResultType, body []byte) (map[string][]byte, error) {
	switch part {
	case v1alpha1.VaultResultRaw:
		return providers.SplitCompact(body)
	case v1alpha1.VaultResultAuth:
		members, err := providers.SplitCompact(a.Auth)
		// Vault leaves these out when they are empty, and a template may name them.
		for _, name := range []string{"token_policies", "identity_policies"} {
			if err == nil && members[name] == nil {
				members[name] = []byte{}
			}
		}
		return members, err
	}
	return splitAsWritten(a.Data)
}

// describe adds the end that the answer's data states. Certificates and the credentials of static roles have no lease to tell it.
func (a dynamicAnswer) describe(made *providers.Generated, path string) error {
	// A KV engine's members are its user's. An older server names no mount type, but only KV gives a duration with no lease.
	if a.MountType == "kv" || a.MountType == "cubbyhole" || a.LeaseID == "" && a.LeaseDuration > 0 {
		return nil
	}
	// Data that is no object states nothing.
	members, _ := splitAsWritten(a.Data)
	made.Rotates = a.LeaseID == "" && (strings.Contains(path, "/static-cred") || members["last_vault_rotation"] != nil)
	if err := expiry.Describe(made, members, time.Now()); err != nil {
		return fmt.Errorf("spec.path: %w", err)
	}
	return nil
}
