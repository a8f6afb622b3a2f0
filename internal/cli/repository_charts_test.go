package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func shopRepository(t *testing.T, image string) string {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "chart"), os.DirFS("../offline/repo/testdata/shop-chart")))
	putFile(t, folder, "cluster/shop.yaml", `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: store, labels: {tier: front}}
spec:
  interval: 1h
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  values: {image: `+image+"}\n")
	return folder
}

func TestChartsImagesAndFilters(t *testing.T) {
	base, head := shopRepository(t, "old"), shopRepository(t, "new")
	charts := " --charts --kube-version 1.34 --chart-cache " + t.TempDir()
	run := func(wantCode int, line string) (stdout, stderr string) {
		stdout, stderr, code := runOffline(t, "", append(strings.Fields(line), "--path", head, "--root", "cluster")...)
		assert.Equal(t, wantCode, code, "%s: %s%s", line, stdout, stderr)
		return stdout, stderr
	}
	for line, want := range map[string]string{
		"get hr -l tier=front":                       `store/shop +unrendered +0 +./chart +- +GitRepository/flux-system/flux-system +store/shop `,
		"get helmreleases" + charts:                  `store/shop +built +6 +./chart +1.0.0 `,
		"get hr -n other -o json":                    `^\[\]\n$`,
		"get images" + charts:                        `^IMAGE +USED BY\nnew:1 +Deployment store/shop\nregistry.test/hook:1 +Pod store/shop-pre-install\n$`,
		"get images --kind pod" + charts:             `^IMAGE +USED BY\nregistry.test/hook:1 `,
		"build -l team=shop -n store" + charts:       `^(---\n)?apiVersion: v1\nkind: Service\n(.[^-].*\n)+$`,
		"diff --images --base " + base + charts:      `~ Deployment store/shop: changed\n +images.shop:\n +- +old:1\n +\+ +new:1\n\n0 added, 1 changed`,
		"diff --kind Pod --base " + base + charts:    `^No changes`,
		"diff -l tier=front --base " + base + charts: `(?s)spec.values.image.*0 added, 1 changed`,
		"test" + charts:                              `0 errors`,
	} {
		stdout, _ := run(0, line)
		assert.Regexp(t, want, stdout, line)
	}
	stdout, stderr := run(0, "get images -o json")
	assert.Empty(t, gjson.Parse(stdout).Array())
	assert.Contains(t, stderr, "--charts renders those")
	stdout, _ = run(exitFailed, "test"+charts+" --kube-version 1.29")
	assert.Contains(t, stdout, "cluster/shop.yaml:4: error: HelmRelease store/shop: spec: the chart shop does not render: it needs Kubernetes >=1.30.0")
	for _, line := range []string{"get pods", "get hr -o tree", "build -l a=(", "build --kube-version 1.34", "build --charts --kube-version new"} {
		run(exitUsage, line)
	}
}
