package repo_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/tree"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/fake"
	"inlay.dev/inlay/pkg/providers/sops"
)

type files map[string]string

func (f files) tree() *tree.Tree {
	all := map[string]*tree.File{}
	for name, content := range f {
		all[name] = tree.NewFile(name, []byte(content))
	}
	return tree.New(all)
}

// with gives a copy with some files replaced. An empty one is taken out.
func (f files) with(changes files) files {
	result := maps.Clone(f)
	maps.Copy(result, changes)
	maps.DeleteFunc(result, func(_, content string) bool { return content == "" })
	return result
}

// fleet gives the fixture's files.
func fleet(t testing.TB) files { return readFolder(t, "testdata/fleet") }

func readFolder(t testing.TB, path string) files {
	folder, closer, err := tree.FromDisk(path, "")
	require.NoError(t, err)
	defer closer.Close()
	all := files{}
	for _, name := range folder.Names() {
		content, err := folder.ReadFile(name)
		require.NoError(t, err)
		all[name] = string(content)
	}
	return all
}

type option func(*repo.Options)

func root(folder string) option { return func(options *repo.Options) { options.Root = folder } }

func withKey(text string) option {
	return func(options *repo.Options) { options.Render.AgeKeys = map[string][]byte{"a.agekey": []byte(text)} }
}

func fleetKey(t testing.TB) option {
	text, err := os.ReadFile("testdata/fleet-key.txt")
	require.NoError(t, err)
	return withKey(string(text))
}

func showSecrets(options *repo.Options) { options.Render.ShowSecrets = true }

func tryLoad(t testing.TB, source files, changes ...option) (*repo.Repository, error) {
	options := repo.Options{Files: source.tree()}
	options.Render.Providers = []providers.Provider{fake.Provider, sops.Provider}
	for _, change := range changes {
		change(&options)
	}
	return repo.Load(t.Context(), options)
}

func load(t testing.TB, source files, changes ...option) *repo.Repository {
	t.Helper()
	repository, err := tryLoad(t, source, changes...)
	require.NoError(t, err)
	return repository
}

// ks writes a Kustomization of the work tree in five lines. Further fields follow, one a line.
func ks(name, path string, fields ...string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %q, namespace: flux-system}
spec: {interval: 1h, prune: true, sourceRef: {kind: GitRepository, name: flux-system}, path: %q,
%s}
`, name, path, strings.Join(fields, ",\n"))
}

func object(kind, name, rest string) string {
	version := map[string]string{
		"ExternalSecret": "external-secrets.io/v1", "ClusterExternalSecret": "external-secrets.io/v1", "SecretStore": "external-secrets.io/v1",
		"ResourceSet": "fluxcd.controlplane.io/v1", "ResourceSetInputProvider": "fluxcd.controlplane.io/v1", "FluxInstance": "fluxcd.controlplane.io/v1",
		"GitRepository": "source.toolkit.fluxcd.io/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2", "ArtifactGenerator": "source.extensions.fluxcd.io/v1beta1",
		"ConfigMap": "v1", "Secret": "v1",
	}[kind]
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: flux-system, name: %s}\n%s\n", version, kind, name, rest)
}

func configMap(name, value string) string { return object("ConfigMap", name, "data:\n  key: "+value) }

func from(kind, name string) string {
	return fmt.Sprintf("postBuild: {substituteFrom: [{kind: %s, name: %s}]}", kind, name)
}

func names(repository *repo.Repository) (all []string) {
	for _, object := range repo.Objects(repository.Units) {
		all = append(all, object.ID().Kind+" "+object.ID().Name)
	}
	return all
}

// field gives a field of what is shown of the one object that "Kind namespace/name" or "Kind name" names.
func field(t testing.TB, repository *repo.Repository, name, path string) string {
	t.Helper()
	var found []string
	for _, object := range repo.Objects(repository.Units) {
		if id := object.ID(); id.String() == name || id.Kind+" "+id.Name == name {
			text, err := json.Marshal(object.Shown.Object)
			require.NoError(t, err)
			found = append(found, gjson.GetBytes(text, path).String())
		}
	}
	require.Len(t, found, 1, "%s among %q", name, names(repository))
	return found[0]
}

func findings(t testing.TB, repository *repo.Repository) (lines []string) {
	for _, finding := range repository.Test(t.Context()) {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", finding.Position, finding.Severity, finding.Check, finding.Text()))
	}
	return lines
}

func states(repository *repo.Repository) map[string]repo.State {
	all := map[string]repo.State{}
	for _, unit := range repository.Units {
		all[unit.ID.Name] = unit.State
	}
	return all
}

// printed joins all that any command could print of a repository.
func printed(t testing.TB, repository *repo.Repository) string {
	var text strings.Builder
	for _, unit := range repository.Units {
		fmt.Fprintln(&text, unit.ID, unit.Source, unit.Path, unit.DependsOn, unit.Variables, unit.State, unit.Reason, unit.Notes)
	}
	for _, object := range repo.Objects(repository.Units) {
		fmt.Fprintln(&text, object.ID(), object.Shown.Object)
	}
	return text.String() + strings.Join(findings(t, repository), "\n")
}
