// Package fluxtest gives tests Flux's CRDs, and stands in for source-controller on loopback.
package fluxtest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"inlay.dev/inlay/internal/testenv"
)

// kustomizeController is the release whose API module go.mod pins.
const kustomizeController = "github.com/fluxcd/kustomize-controller@v1.9.6"

// CRDs writes Flux's CRDs into a file in folder, and gives its path, for kubetest.Start.
// They are those of `flux install --export`, but the Kustomization's is that of the pinned API, which is newer.
// extra names components that Flux does not install by default.
func CRDs(folder string, extra ...string) (string, error) {
	flux, err := testenv.FindProgram("flux")
	if err != nil {
		return "", err
	}
	export := exec.Command(flux, "install", "--export", "--components-extra="+strings.Join(extra, ","))
	export.Env = []string{"HOME=" + folder}
	manifests, err := export.Output()
	if err != nil {
		return "", fmt.Errorf("flux install --export: %w", err)
	}
	crds, err := kustomizationCRD(folder)
	if err != nil {
		return "", err
	}
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		if strings.Contains(document, "\nkind: CustomResourceDefinition\n") && !strings.Contains(document, "\n  name: kustomizations.") {
			crds = append(crds, "\n---\n"+document...)
		}
	}
	path := filepath.Join(folder, "flux-crds.yaml")
	return path, os.WriteFile(path, crds, 0o600)
}

func kustomizationCRD(folder string) ([]byte, error) {
	download := exec.Command("go", "mod", "download", "-json", kustomizeController)
	// Outside the module, so that go.sum stays as it is.
	download.Dir = folder
	output, err := download.Output()
	if err != nil {
		return nil, fmt.Errorf("go mod download %s: %w\n%s", kustomizeController, err, output)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal(output, &module); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(module.Dir, "config", "crd", "bases", "kustomize.toolkit.fluxcd.io_kustomizations.yaml"))
}
