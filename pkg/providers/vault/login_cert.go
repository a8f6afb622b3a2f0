package vault

import (
	"cmp"
	"context"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func certLogin(settings *v1.VaultCertAuth) loginMethod {
	return loginMethod{
		path: cmp.Or(settings.Path, "cert") + "/login",
		prove: func(context.Context) (proof, error) {
			return proof{fields: map[string]string{"name": settings.VaultRole}}, nil
		},
		keyPair: &keyPair{field: "auth.cert", certificateField: "clientCert", keyField: "secretRef", certificate: settings.ClientCert, key: settings.SecretRef},
	}
}
