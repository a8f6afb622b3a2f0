package repo_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo/diff"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

func compare(t *testing.T, base, head files, options ...option) []diff.Change {
	return diff.Compare(load(t, base, options...).Units, load(t, head, options...).Units)
}

func summarise(changes []diff.Change) (lines []string) {
	for _, change := range changes {
		line := strings.TrimSpace(fmt.Sprintf("%s %s %s %s", change.Action, change.ID.Kind, change.ID.Name, change.Kept))
		for _, field := range change.Fields {
			line += fmt.Sprintf("; %s %v>%v", field.Path, field.Before, field.After)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestChangesAreGivenByField(t *testing.T) {
	t.Parallel()
	release := func(values string) files { return files{"a.yaml": object("HelmRelease", "a", "spec: "+values)} }
	assert.Empty(t, compare(t, release("{a: 1, b: [x]}"), release("\n  b:\n    - x # A comment.\n  a: 1")))
	assert.Equal(t,
		[]string{`changed HelmRelease a; spec["a.b"] 1>2; spec.args[1] <nil>>new; spec.env[name=A] <nil>>map[name:A]; spec.env[name=B].value 1>2; spec.gone false><nil>`},
		summarise(compare(t, release("{a.b: 1, gone: false, args: [a, b], env: [{name: B, value: 1}]}"), release("{a.b: 2, args: [a, new, b], env: [{name: A}, {name: B, value: 2}]}"))))
}

func TestARemovalShowsAllThatIsPruned(t *testing.T) {
	t.Parallel()
	other := files{"c/other.yaml": configMap("other", "x")}
	base := other.with(files{
		"c/ks.yaml":      ks("app", "app"),
		"app/a.yaml":     configMap("a", "x") + configMap("kept, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", "x") + ks("child", "child") + ks("orphans", "orphans", "deletionPolicy: Orphan"),
		"child/es.yaml":  object("ExternalSecret", "es", "spec: {secretStoreRef: {name: s}, data: [{secretKey: a, remoteRef: {key: k}}]}"),
		"orphans/b.yaml": configMap("b", "x") + ks("deep", "deep"), "deep/c.yaml": configMap("c", "x"),
	})
	assert.ElementsMatch(t, []string{
		"removed Kustomization app", "removed ConfigMap a", "removed Kustomization child", "removed Kustomization orphans", "removed ExternalSecret es", "removed Secret es",
		"removed ConfigMap kept it is marked kustomize.toolkit.fluxcd.io/prune: disabled", "removed ConfigMap c its Kustomization stays",
		"removed ConfigMap b its Kustomization's deletionPolicy is Orphan", "removed Kustomization deep its Kustomization's deletionPolicy is Orphan",
	}, summarise(compare(t, base, other, root("c"))))

	unpruned := files{"c/ks.yaml": strings.Replace(ks("app", "app"), "prune: true", "prune: false", 1), "app/a.yaml": configMap("a", "x"), "app/.keep": "-"}
	assert.Equal(t, []string{"removed ConfigMap a its Kustomization does not prune"}, summarise(compare(t, unpruned, unpruned.with(files{"app/a.yaml": ""}))))

	for reason, broken := range map[string]files{
		"a Kustomization": {"app/a.yaml": "a: b: c"},
		"the root":        {"c/ks.yaml": "kind: a: b"},
	} {
		assert.Empty(t, compare(t, base, base.with(broken), root("c")), "nothing is pruned while %s does not build", reason)
	}
	faulty := base.with(files{"child/es.yaml": strings.Replace(base["child/es.yaml"], "]}", "], target: {template: {data: {a: '{{ .b }}'}}}}", 1)})
	assert.NotContains(t, summarise(compare(t, base, faulty, root("c"))), "removed Secret es")
	assert.Empty(t, compare(t, base.with(files{"app/bad.yaml": "a: b: c"}), base, root("c")), "mending the base adds nothing")
}

func TestAChangedSecretShowsWithoutItsValue(t *testing.T) {
	t.Parallel()
	keyFile, err := os.ReadFile("testdata/fleet-key.txt")
	require.NoError(t, err)
	key := sopstest.AgeKey{Recipient: strings.TrimSpace(sopstest.Run(t, nil, "age-keygen", "-y", sopstest.WriteFile(t, "key", string(keyFile))))}
	head := fleet(t).with(files{
		"infra/secrets.sops.yaml": key.Encrypt(t, "s.yaml", object("Secret", "cluster-secrets", "stringData: {DOMAIN: hush-other.example}"), onlyData),
		"vault/db.yaml":           key.Encrypt(t, "db.yaml", "DB_PASSWORD: hush-rotated"),
	})
	for _, options := range [][]option{{production}, {production, fleetKey(t)}} {
		changes := compare(t, fleet(t), head, options...)
		var names []string
		for _, change := range changes {
			names = append(names, fmt.Sprint(change.Action, " ", change.ID.Kind, " ", change.ID.Name))
		}
		assert.ElementsMatch(t, []string{
			"changed Secret cluster-secrets", "changed Secret database", "changed Kustomization shop", "changed Deployment shop", "changed ExternalSecret shop-db", "changed Secret shop-db",
		}, names)
		var text strings.Builder
		result := report.Diff{Changes: changes}
		require.NoError(t, errors.Join(result.Text(&text), result.Markdown(&text), result.JSON(&text)))
		assertHidden(t, text.String())
	}

	plain := func(value string) files {
		return files{"s.yaml": object("Secret", "s", "stringData: {same: hush, a: "+value+"}")}
	}
	assert.Equal(t, []string{"changed Secret s; stringData.a <masked>><masked>"}, summarise(compare(t, plain("hush-1"), plain("hush-2"))))
}

func TestAChangeInWhatIsNotBuiltIsNamed(t *testing.T) {
	t.Parallel()
	base := files{
		"c/ks.yaml": ks("app", "app"), "c/far.yaml": strings.Replace(ks("far", ""), "GitRepository", "Bucket", 1),
		"app/kustomization.yaml": "resources: [https://example.com/v1.yaml]",
	}
	gaps := func(head files) []diff.Gap {
		return diff.Gaps(load(t, base, root("c")).Units, load(t, base.with(head), root("c")).Units)
	}
	assert.Empty(t, gaps(nil))
	assert.Empty(t, gaps(files{"app/kustomization.yaml": "a: b: c"}), "a fault is reported as one")
	assert.Equal(t, []diff.Gap{{Owner: "Kustomization flux-system/far", Before: "no folder stands for Bucket/flux-system/flux-system; map it with --source"}}, gaps(files{"c/far.yaml": ""}))

	result := report.Diff{Gaps: gaps(files{"app/kustomization.yaml": "resources: [https://example.com/v2.yaml]"})}
	for _, text := range []string{written(t, result.Text), written(t, result.Markdown), written(t, result.JSON)} {
		assert.Regexp(t, `(?s)flux-system/app.*v1\.yaml.*v2\.yaml`, text)
		assert.NotContains(t, text, "No changes.")
	}
}
