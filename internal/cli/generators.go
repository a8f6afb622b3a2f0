package cli

import (
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/internal/secrets/generators/uuid"
	"inlay.dev/inlay/internal/secrets/generators/vaultdynamic"
)

// allGenerators lists the kinds of generator that this binary has.
var allGenerators = generators.List{
	password.Generator{},
	uuid.Generator{},
	vaultdynamic.Generator{},
}
