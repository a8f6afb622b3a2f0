package vault

import (
	"testing"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContractOnV2WithALogin(t *testing.T) {
	enableAuth(t, "approle")
	providertest.Contract{
		Provider: Provider,
		Put: func(t *testing.T, entry providertest.Entry) {
			put(t, entry.Name, entry.JSON())
			write(t, "secret/metadata/"+entry.Name, object{"custom_metadata": entry.Tags})
		},
		Rotate: func(t *testing.T, entry providertest.Entry) { put(t, entry.Name, entry.JSON()) },
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			store := newSetupBehind(t, faults)
			store.useAppRole(object{})
			return store.config()
		},
	}.Run(t)
}

func TestContractOnV1WithAToken(t *testing.T) {
	providertest.Contract{
		Provider: Provider,
		Put: func(t *testing.T, entry providertest.Entry) {
			fields := object{}
			for name, value := range entry.Fields {
				fields[name] = value
			}
			write(t, "legacy/"+entry.Name, fields)
		},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			store := newSetupBehind(t, faults)
			store.Path, store.Version = "legacy", v1.VaultKVv1
			return store.config()
		},
		Lacks: providertest.Lacks{Tags: true},
	}.Run(t)
}

// useAppRole makes the store log in to a new role with these settings and the policy "reader".
func (s *setup) useAppRole(settings object) {
	name := unique()
	settings["token_policies"], settings["role_id"] = "reader", name
	write(s.t, "auth/approle/role/"+name, settings)
	secretID := write(s.t, "auth/approle/role/"+name+"/secret-id", nil).Data["secret_id"].(string)
	s.Auth = &v1.VaultAuth{AppRole: &v1.VaultAppRoleAuth{RoleID: name, SecretRef: *s.secret(secretID)}}
}
