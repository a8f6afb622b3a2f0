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

// passwordLogin serves the userpass and LDAP methods.
func passwordLogin(settings *v1.VaultPasswordAuth, defaultMount string, credentials providers.Credentials) (loginMethod, error) {
	username := strings.TrimSpace(settings.Username)
	if username == "" {
		return loginMethod{}, errors.New("needs a username")
	}
	prove := func(ctx context.Context) (proof, error) {
		password, err := providers.SecretValue(ctx, credentials, settings.SecretRef)
		if err != nil {
			return proof{}, fmt.Errorf("secretRef: %w", err)
		}
		login := proof{fields: map[string]string{"password": password}, private: []string{password}, user: username}
		// It could be a part of the password, so it is sent. More often it is what `echo` added.
		if strings.HasSuffix(password, "\n") {
			login.hint = "; the password in secretRef ends with a line break"
		}
		return login, nil
	}
	return loginMethod{path: cmp.Or(settings.Path, defaultMount) + "/login/" + username, prove: prove}, nil
}
