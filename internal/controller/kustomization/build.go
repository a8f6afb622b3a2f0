package kustomization

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/flux/build"
)

const (
	unsetVariablesReason = "UnsetVariables"
	halvedDollarsReason  = "DecryptedValueChanged"
)

// slowTimeout is the least that a download or a build gets. Flux gives them no limit, but one that hangs would hold a worker for ever.
const slowTimeout = 10 * time.Minute

func (p *pass) fetch(ctx context.Context) (err error) {
	if err := p.progress(ctx, "Fetching and building manifests for revision %s with a timeout of %s", p.artifact.Revision, p.timeout()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, max(p.timeout(), slowTimeout))
	defer cancel()
	defer context.AfterFunc(p.newer.revision, cancel)()
	switch p.files, err = p.fetcher.Fetch(ctx, p.artifact); {
	case err != nil && p.newer.revision.Err() != nil:
		return failure{fmt.Errorf("download canceled: %w", apply.ErrSuperseded), meta.ProgressingReason, bySuccessor}
	case errors.Is(err, artifact.ErrNotFound):
		// After a restart, source-controller stores the same artifact again, and no watch tells of that.
		return failure{err, meta.ArtifactFailedReason, bySourceBackoff}
	}
	return failed(meta.ArtifactFailedReason, err)
}

func (p *pass) build(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, max(p.timeout(), slowTimeout))
	defer cancel()
	variables, isSecret, variablesErr := p.variables(ctx)
	p.variableValues = variables
	keyring, err := p.keyring(ctx)
	if err != nil {
		return failed(meta.BuildFailedReason, err)
	} else if keyring != nil {
		defer keyring.Close()
	}
	p.built, err = build.Build(ctx, build.Input{
		Kustomization:    p.object.DeepCopy(),
		Files:            p.files,
		Revision:         p.artifact.Revision,
		Variables:        variables,
		VariablesErr:     variablesErr,
		Schema:           p.schemas(ctx),
		Secret:           isSecret,
		Keyring:          keyring,
		AllowRemoteBases: !p.options.NoRemoteBases,
		Strict:           p.options.Gates.StrictPostBuildSubstitutions,
	})
	if errors.Is(err, build.ErrPathNotFound) {
		return failed(meta.ArtifactFailedReason, err)
	} else if err != nil {
		return failed(meta.BuildFailedReason, err)
	}
	if unset := p.built.Unset; len(unset) > 0 {
		// Not for notification-controller, which would mark the commit as failed.
		p.cluster.Events.Event(p.object, corev1.EventTypeWarning, unsetVariablesReason,
			shorten("spec.postBuild: these variables are not set, and became empty: "+strings.Join(unset, ", ")))
	}
	if halved := p.built.Halved; len(halved) > 0 {
		p.cluster.Events.Event(p.object, corev1.EventTypeWarning, halvedDollarsReason, shorten("spec.postBuild: "+build.HalvedDollars+":\n"+strings.Join(halved, "\n")))
	}
	digest := sha256.New()
	err = json.NewEncoder(digest).Encode(p.built.Objects)
	p.digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return failed(meta.BuildFailedReason, p.built.Redact(err))
}

// variables also says which of them are secret.
func (p *pass) variables(ctx context.Context) (map[string]string, func(name string) bool, error) {
	secret := map[kustomizev1.SubstituteReference]bool{}
	merged, err := build.MergeVariables(p.object.Spec.PostBuild, func(from kustomizev1.SubstituteReference) (map[string]string, bool, error) {
		read, err := p.config(ctx, p.local(from.Kind, from.Name))
		values := map[string]string{}
		for name, value := range read.data {
			values[name] = string(value)
		}
		secret[from] = read.secret
		return values, !apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
	return merged.Values, func(name string) bool { return secret[merged.From[name]] }, err
}
