// Package chart renders a HelmRelease with Helm's engine, as helm-controller would install it. It reads no file and opens no connection.
package chart

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/apis/meta"
)

// The group and kind of a HelmRelease.
const (
	Group = "helm.toolkit.fluxcd.io"
	Kind  = "HelmRelease"
)

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// Release is what rendering reads of a HelmRelease.
type Release struct {
	Name, Namespace string
	Spec            Spec
}

// Spec has the fields of a HelmRelease's spec that bear on its objects.
type Spec struct {
	Chart struct {
		Spec Template `json:"spec"`
	} `json:"chart"`
	ChartRef         Reference                 `json:"chartRef"`
	ReleaseName      string                    `json:"releaseName"`
	TargetNamespace  string                    `json:"targetNamespace"`
	StorageNamespace string                    `json:"storageNamespace"`
	KubeConfig       *meta.KubeConfigReference `json:"kubeConfig"`
	ValuesFrom       []meta.ValuesReference    `json:"valuesFrom"`
	Inline           map[string]any            `json:"values"`
	PostRenderers    []struct {
		Kustomize struct {
			Patches []kustomize.Patch `json:"patches"`
			Images  []kustomize.Image `json:"images"`
		} `json:"kustomize"`
	} `json:"postRenderers"`
	PostRenderStrategy string                     `json:"postRenderStrategy"`
	CommonMetadata     kustomizev1.CommonMetadata `json:"commonMetadata"`
	Install            struct {
		CRDs                    string `json:"crds"`
		SkipCRDs                bool   `json:"skipCRDs"`
		DisableHooks            bool   `json:"disableHooks"`
		DisableSchemaValidation bool   `json:"disableSchemaValidation"`
	} `json:"install"`
	Test struct {
		Enable bool `json:"enable"`
	} `json:"test"`
}

// Template is the spec of a HelmChart, whether it is one of its own or is inside a HelmRelease.
type Template struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                Reference `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
}

// Reference names a Flux source.
type Reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// ReleaseName is the name that Helm knows it by.
func (r Release) ReleaseName() string {
	name := r.Name
	if r.Spec.TargetNamespace != "" {
		name = r.Spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(r.Spec.ReleaseName, name); len(name) > maxReleaseName {
		return fmt.Sprintf("%s-%x", name[:40], sha256.Sum256([]byte(name)))[:maxReleaseName]
	}
	return name
}

// ReleaseNamespace is where its objects go unless they say otherwise.
func (r Release) ReleaseNamespace() string { return cmp.Or(r.Spec.TargetNamespace, r.Namespace) }
