package cli

import (
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/acr"
	"inlay.dev/inlay/internal/secrets/generators/awstoken"
	"inlay.dev/inlay/internal/secrets/generators/fake"
	"inlay.dev/inlay/internal/secrets/generators/gcr"
	"inlay.dev/inlay/internal/secrets/generators/github"
	"inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/internal/secrets/generators/sshkey"
	"inlay.dev/inlay/internal/secrets/generators/uuid"
	"inlay.dev/inlay/internal/secrets/generators/vaultdynamic"
	"inlay.dev/inlay/internal/secrets/generators/webhook"
)

// allGenerators lists the kinds of generator that this binary has. A namespaced Webhook reaches only webhookHosts.
func allGenerators(webhookHosts ...string) generators.List {
	return generators.List{
		acr.Generator{},
		awstoken.ECR{},
		awstoken.STS{},
		fake.Generator{},
		gcr.Generator{},
		github.Generator{},
		password.Generator{},
		sshkey.Generator{},
		uuid.Generator{},
		vaultdynamic.Generator{},
		webhook.Generator{AllowedHosts: webhookHosts},
	}
}
