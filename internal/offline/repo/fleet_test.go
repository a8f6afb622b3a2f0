package repo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"inlay.dev/inlay/internal/offline/repo"
)

const container = "spec.template.spec.containers.0."

var production = root("clusters/production")

func TestTheFleetComesOutAsInACluster(t *testing.T) {
	t.Parallel()
	built := load(t, fleet(t), production, fleetKey(t), showSecrets)
	assert.Empty(t, findings(t, built))
	for reason, want := range map[string][3]string{
		"the root's own Kustomization substitutes":       {"Kustomization apps", "spec.dependsOn.0.name", "production-infra"},
		"an anchor is defined again":                     {"Namespace fleet-blog", "metadata.labels.team", "fleet-blog"},
		"a parent's patch completes its child":           {"Kustomization shop", "spec.sourceRef.name", "flux-system"},
		"a child inherits its namespace":                 {"Kustomization blog", "metadata.namespace", "fleet-blog"},
		"a NamespaceTransformer sets the target":         {"Deployment shop", "metadata.namespace", "fleet-shop"},
		"a component's replacement sets the target":      {"ConfigMap about", "metadata.namespace", "fleet-blog"},
		"spec.components":                                {"Deployment shop", "metadata.labels.team", "sales"},
		"the owner's label":                              {"Deployment shop", `metadata.labels.kustomize\.toolkit\.fluxcd\.io/name`, "shop"},
		"a variable from the parent's own generator":     {"Deployment shop", "spec.replicas", "3"},
		"a variable from SOPS, through the parent":       {"Deployment shop", container + "env.0.value", "https://shop.hush-domain.example/cart"},
		"a variable from an ExternalSecret":              {"Deployment shop", container + "env.2.value", "postgres://shop:hush-database@db"},
		"an encrypted patch":                             {"Deployment shop", "metadata.annotations.licence", "hush-licence"},
		"substitution runs before the target's template": {"Secret shop-db", "data.url", encoded("postgres://shop:hush-database@shop.hush-domain.example")},
	} {
		assert.Equal(t, want[2], field(t, built, want[0], want[1]), reason)
	}
	generated := field(t, built, "Deployment shop", container+"envFrom.0.secretRef.name")
	assert.Equal(t, encoded("hush-token"), field(t, built, "Secret "+generated, "data.API_TOKEN"))
	assert.Equal(t, []string{"Secret shop-db", "Secret database"}, names(built)[len(names(built))-2:], "targets come last")

	shop, err := built.Find("shop")
	require.NoError(t, err)
	assert.Equal(t, "apps", shop.Parent.ID.Name)
	assert.Equal(t, []repo.Variable{
		{Name: "APP", From: "spec.postBuild.substitute"}, {Name: "DB_PASSWORD", From: "Secret database (from ExternalSecret database)"},
		{Name: "HOST", From: "spec.postBuild.substitute"}, {Name: "REPLICAS", From: "ConfigMap settings"},
	}, shop.Variables)
}

func TestTheOperatorsClusterIsExpanded(t *testing.T) {
	t.Parallel()
	built := load(t, fleet(t), root("clusters/edge"))
	assert.Empty(t, findings(t, built))
	assert.Equal(t, "airport in the north", field(t, built, "ConfigMap airport/cache", "data.site"))
	assert.Equal(t, "Old Harbour in the north", field(t, built, "ConfigMap old-harbour/cache", "data.site"))
	assert.Equal(t, "flux-system", field(t, built, "ResourceSet sites", "metadata.namespace"))
	assert.NotContains(t, names(built), "ConfigMap idea", ".krmignore hides it")
	assert.Equal(t, repo.Skipped, states(built)["vendor"])
}

func TestWithoutKeysSecretsAreStablePlaceholders(t *testing.T) {
	t.Parallel()
	built := load(t, fleet(t), production)
	assert.Empty(t, findings(t, built))
	assert.Regexp(t, `^https://shop.PLACEHOLDER_DOMAIN_\w{8}/cart$`, field(t, built, "Deployment shop", container+"env.0.value"))
	assert.Equal(t, "postgres://shop:PLACEHOLDER_DB_PASSWORD@db", field(t, built, "Deployment shop", container+"env.2.value"))
	assert.Regexp(t, `^PLACEHOLDER_licence_`, field(t, built, "Deployment shop", "metadata.annotations.licence"))
	assert.NotContains(t, printed(t, built), "ENC[")
	for range 3 {
		assert.Equal(t, printed(t, built), printed(t, load(t, fleet(t), production)))
	}
}

func TestWithAKeySecretsAreMasked(t *testing.T) {
	t.Parallel()
	built := load(t, fleet(t), production, fleetKey(t))
	assertHidden(t, printed(t, built))
	assert.NotContains(t, printed(t, built), "PLACEHOLDER")
	assert.Equal(t, "https://shop.<masked>/cart", field(t, built, "Deployment shop", container+"env.0.value"))
	assert.Equal(t, "tokens-<masked>", field(t, built, "Deployment shop", container+"envFrom.0.secretRef.name"), "the hash would let a reader try values")
	assert.Equal(t, "postgres://shop:<masked>@shop.<masked>", field(t, built, "Secret shop-db", "data.url"))
}

func TestFilesAsEditorsSaveThemGiveTheSame(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":  func(text string) string { return "\uFEFF" + text },
		"UTF-16": func(text string) string {
			text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			require.NoError(t, err)
			return text
		},
	} {
		saved := files{}
		for name, content := range fleet(t) {
			saved[name] = save(content)
		}
		for _, cluster := range []option{production, root("clusters/edge")} {
			assert.Equal(t, printed(t, load(t, fleet(t), cluster)), printed(t, load(t, saved, cluster)), name)
		}
		_, err := tryLoad(t, saved)
		assert.Equal(t, &repo.RootsError{Candidates: []string{"clusters/edge", "clusters/production"}}, err, name)
	}
}

func TestProgressCountsEveryBuild(t *testing.T) {
	t.Parallel()
	var last [2]int
	load(t, fleet(t), production, func(options *repo.Options) {
		options.Progress = func(done, known int) {
			assert.Equal(t, last[0]+1, done)
			assert.LessOrEqual(t, done, known)
			last = [2]int{done, known}
		}
	})
	assert.GreaterOrEqual(t, last[0], 5)
	assert.Equal(t, last[0], last[1])
}
