package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

func appRoleLogin(settings *v1.VaultAppRoleAuth, credentials providers.Credentials) (loginMethod, error) {
	if settings.RoleID == "" && settings.RoleRef == nil {
		return loginMethod{}, errors.New("needs roleId or roleRef")
	}
	prove := func(ctx context.Context) (proof, error) {
		secretID, err := providers.SecretToken(ctx, credentials, settings.SecretRef)
		if err != nil {
			return proof{}, fmt.Errorf("secretRef: %w", err)
		}
		roleID := strings.TrimSpace(settings.RoleID)
		if settings.RoleID == "" {
			if roleID, err = providers.SecretToken(ctx, credentials, *settings.RoleRef); err != nil {
				return proof{}, fmt.Errorf("roleRef: %w", err)
			}
		}
		return proof{fields: map[string]string{"role_id": roleID, "secret_id": secretID}, private: []string{secretID, roleID}, user: roleID}, nil
	}
	return loginMethod{path: cmp.Or(settings.Path, "approle") + "/login", prove: prove}, nil
}
