package generators_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/acr"
	"inlay.dev/inlay/internal/secrets/generators/awstoken"
	"inlay.dev/inlay/internal/secrets/generators/gcr"
	"inlay.dev/inlay/internal/secrets/generators/github"
	"inlay.dev/inlay/internal/secrets/generators/sshkey"
	"inlay.dev/inlay/internal/secrets/generators/webhook"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

var kinds = generators.List{
	acr.Generator{}, awstoken.ECR{}, awstoken.STS{}, gcr.Generator{}, github.Generator{}, sshkey.Generator{}, webhook.Generator{AllowedHosts: []string{"allowed.test"}},
}

// tenant runs generators for a namespace that has the Secret `login`.
type tenant struct {
	*testing.T
	providertest.Credentials
}

func newTenant(t *testing.T, login map[string]string) *tenant {
	return &tenant{t, providertest.Credentials{Objects: []providers.Object{providertest.Secret("login", login)}}}
}

func (c *tenant) try(kind, spec string) (providers.Generated, error) {
	c.Helper()
	object, namespace := kinds.Objects()[kind], providertest.Namespace
	if kind == "ClusterGenerator" {
		namespace = ""
	}
	require.NoError(c, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: g, namespace: %q}, spec: {%s}}", namespace, spec), object))
	instance, err := kinds.Load(object)
	if err != nil {
		return providers.Generated{}, err
	}
	made, err := instance.Generate(c.Context(), c.Credentials)
	if err == nil && instance.Together != nil {
		assert.Len(c, made.Data, len(instance.Together))
		for _, key := range instance.Together {
			assert.NotEmpty(c, made.Data[key], "the description promises %s", key)
		}
	}
	return made, err
}

func (c *tenant) run(kind, spec string) (values map[string]string, seconds float64) {
	c.Helper()
	made, err := c.try(kind, spec)
	require.NoError(c, err)
	return providertest.Strings(made.Data), made.Lifetime.Seconds()
}

func (c *tenant) fails(kind, spec, want string) {
	c.Helper()
	_, err := c.try(kind, spec)
	require.Error(c, err, spec)
	assert.Regexp(c, want, err.Error())
	assert.NotContains(c, err.Error(), providertest.Planted)
	assert.NotErrorIs(c, err, providers.ErrNotFound, "that could delete a target")
}
