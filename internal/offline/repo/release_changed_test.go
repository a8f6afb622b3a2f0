package repo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
)

func chartChanges(t *testing.T, before, after files, onlyChanged bool) (lines []string, rendered int) {
	charts := newCharts(t)
	charts.OnlyChanged = onlyChanged
	base, head := load(t, before, withCharts(charts)), load(t, after, withCharts(charts))
	require.NoError(t, repo.RenderChanged(t.Context(), base, head))
	require.Empty(t, buildFindings(head))
	for _, change := range diff.Compare(base.Units, head.Units) {
		line := fmt.Sprint(change.Action, " ", change.ID.Kind, " ", change.ID.Name, " ", change.Kept)
		for _, field := range change.Fields {
			line += field.Path + " "
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines, charts.Rendered()
}

func TestADiffRendersOnlyWhatMayChange(t *testing.T) {
	t.Parallel()
	others := configMap("v", "one")
	for i := range 10 {
		others += helmRelease(fmt.Sprint("other", i), localChart("tiny"))
	}
	base := tinyChart(madeConfigMap("a: {{ .Values.a | default `none` }}"), others).with(readFolder(t, shopChart).under("charts/shop")).with(files{
		"app/shop.yaml": helmRelease("shop", localChart("shop")),
		"app/user.yaml": helmRelease("user", localChart("tiny"), "valuesFrom: [{kind: ConfigMap, name: v, valuesKey: key, targetPath: a}]"),
	})
	asks := base.withChart("asks", madeConfigMap(`a: "{{ .Capabilities.APIVersions.Has "shop.test/v1/Extra" }}"`)).with(files{"app/asks.yaml": helmRelease("asks", localChart("asks"))})
	parent := base.withChart("parent", ks("child", "child")).with(files{"app/parent.yaml": helmRelease("parent", localChart("parent")), "child/a.yaml": configMap("child", "one")})
	for reason, test := range map[string]struct {
		before, changes files
		want            string
		rendered        int
	}{
		"nothing": {before: base},
		"a chart's version": {base, files{"charts/shop/Chart.yaml": strings.NewReplacer("\nversion: 1.0.0", "\nversion: 2.0.0", `"1"`, `"2"`).Replace(base["charts/shop/Chart.yaml"])},
			"changed Deployment shop spec.template.spec.containers[name=shop].image", 2},
		"values elsewhere": {base, files{"app/a.yaml": strings.Replace(others, "one", "two", 1)}, "changed ConfigMap user-made data.a\nchanged ConfigMap v data.key", 2},
		"a removal":        {base, files{"app/shop.yaml": ""}, "removed CustomResourceDefinition tills.shop.test Helm deletes nothing from crds/", 1},
		"another's CRD":    {asks, files{"app/shop.yaml": helmRelease("shop", localChart("shop"), "values: {extra: {enabled: true}}")}, "changed ConfigMap asks-made data.a", 4},
		"below a chart":    {parent, files{"child/a.yaml": configMap("child", "two")}, "changed ConfigMap child data.key", 1},
	} {
		lines, rendered := chartChanges(t, test.before, test.before.with(test.changes), true)
		all, _ := chartChanges(t, test.before, test.before.with(test.changes), false)
		assert.Equal(t, all, lines, reason)
		assert.Contains(t, strings.Join(lines, "\n"), test.want, reason)
		assert.NotRegexp(t, "checksum|labels", strings.Join(lines, "\n"), reason)
		assert.Equal(t, test.rendered, rendered, reason)
	}
}

func TestAChangeThatCannotBeRenderedIsAGap(t *testing.T) {
	t.Parallel()
	sealed := func(ciphertext string) string {
		return object("Secret", "v", "stringData: {values.yaml: PLACEHOLDER_values_"+ciphertext+"}")
	}
	remote := func(tag string) string {
		return object("GitRepository", "other", "spec: {url: 'https://git.test/a', ref: {tag: "+tag+"}}")
	}
	releases := helmRelease("sealed", localChart("tiny"), "valuesFrom: [{kind: Secret, name: v}]") +
		helmRelease("remote", "chart: {spec: {chart: a, sourceRef: {kind: GitRepository, name: other}}}")
	charts := newCharts(t)
	charts.OnlyChanged = true
	base := load(t, tinyChart(madeConfigMap("a: b"), releases+sealed("1")+remote("v1")), withCharts(charts))
	head := load(t, tinyChart(madeConfigMap("a: b"), releases+sealed("2")+remote("v2")), withCharts(charts))
	require.NoError(t, repo.RenderChanged(t.Context(), base, head))
	assert.Equal(t, []diff.Gap{
		{Owner: "HelmRelease flux-system/remote", Changed: []string{"GitRepository flux-system/other"}},
		{Owner: "HelmRelease flux-system/sealed", Changed: []string{"its values"}},
	}, diff.Gaps(base.Units, head.Units))
}
