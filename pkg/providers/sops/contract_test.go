package sops

import (
	"context"
	"errors"
	"testing"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// faultyCluster puts the faults before the reads of objects, which are this provider's service.
type faultyCluster struct {
	providers.Credentials
	faults *providertest.Faults
}

func (c faultyCluster) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	if c.faults.Next(providertest.Request{}) != providertest.Healthy {
		// Even this must not pass for a missing file.
		return providers.Object{}, errors.Join(errors.New("the cluster failed"), providers.ErrNotFound)
	}
	return c.Credentials.Object(ctx, ref)
}

func TestContract(t *testing.T) {
	key, files := sopstest.NewAgeKey(t), map[string][]byte{}
	credentials := providertest.Credentials{Objects: []providers.Object{
		configMap(files), providertest.Secret("keys", map[string]string{"a.agekey": key.File}),
	}}
	providertest.Contract{
		Provider: Provider,
		Put: func(t *testing.T, entry providertest.Entry) {
			files[entry.Name] = []byte(key.Encrypt(t, entry.Name, entry.JSON()))
		},
		Config: func(_ *testing.T, faults *providertest.Faults) providers.Config {
			config := credentials.Config(v1.Provider{SOPS: settings()})
			config.Credentials = faultyCluster{credentials, faults}
			return config
		},
		// The Kubernetes client retries, and turns every other fault into an error like a denial.
		Lacks: providertest.Lacks{Tags: true, Retry: true, Faults: []providertest.Fault{
			providertest.Unauthorized,
			providertest.Throttled, providertest.Broken, providertest.Garbled, providertest.Dropped, providertest.TimedOut, providertest.Redirected,
		}},
	}.Run(t)
}
