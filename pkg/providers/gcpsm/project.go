package gcpsm

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/pkg/providers"
)

// project holds the secrets. If the store does not name it, it is the cluster's, and is looked up on first use.
type project struct {
	known  atomic.Pointer[string]
	lookUp func(ctx context.Context) (string, error)
}

func chooseProject(settings *v1.GCPSMProvider, identity *gcpauth.Identity, credentials providers.Credentials) (*project, error) {
	chosen := &project{}
	switch {
	case settings.ProjectID != "":
		chosen.known.Store(&settings.ProjectID)
	case settings.Auth.SecretRef != nil:
		return nil, errors.New("is required with auth.secretRef")
	case settings.Auth.WorkloadIdentity != nil:
		chosen.lookUp = identity.ClusterProject
	default:
		if err := credentials.Ambient(); err != nil {
			return nil, fmt.Errorf("is not set, and %w", err)
		}
		chosen.lookUp = gcpauth.MachineProject
	}
	return chosen, nil
}

func (p *project) id(ctx context.Context) (string, error) {
	if known := p.known.Load(); known != nil {
		return *known, nil
	}
	id, err := p.lookUp(ctx)
	if err == nil && !projectID.MatchString(id) {
		err = fmt.Errorf("%.64q is not the ID of a project", id)
	}
	if err != nil {
		return "", fmt.Errorf("%s.projectID: is not set, and the cluster's is unknown: %w", settingsPath, err)
	}
	p.known.Store(&id)
	return id, nil
}
