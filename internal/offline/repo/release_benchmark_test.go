package repo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/charttest"
)

const benchReleases, benchCharts = 100, 10

// releaseFleet gives each release a Kustomization and a ConfigMap of values.
func releaseFleet(count int, address string) files {
	source := files{"c/ks.yaml": ks("apps", "apps"), "c/source.yaml": chartSource("HelmRepository", "s", "url: '"+address+"'")}
	for i := range count {
		name := fmt.Sprint("app", i)
		source["apps/"+name+".yaml"] = ks(name, "releases/"+name)
		source["releases/"+name+"/all.yaml"] = object("ConfigMap", name+"-values", "data: {values.yaml: 'replicas: 2'}") + helmRelease(name,
			fmt.Sprintf("chart: {spec: {chart: shop, version: 1.0.%d, sourceRef: {kind: HelmRepository, name: s}}}", i%benchCharts), "valuesFrom: [{kind: ConfigMap, name: "+name+"-values}]")
	}
	return source
}

// BenchmarkCharts has a warm cache, and gives helm archives on the disk.
func BenchmarkCharts(b *testing.B) {
	packages, cache := b.TempDir(), b.TempDir()
	for i := range benchCharts {
		charttest.Helm(b, "package", shopChart, "-d", packages, "--version", fmt.Sprint("1.0.", i))
	}
	address := charttest.Repository(b, packages).URL
	source := releaseFleet(benchReleases, address)
	small, large := charttest.Write(b, source), charttest.Write(b, releaseFleet(10*benchReleases, address))
	bumped := charttest.Write(b, source.with(files{"releases/app0/all.yaml": strings.Replace(source["releases/app0/all.yaml"], "1.0.0", "1.0.1", 1)}))
	program, helmProgram := installInlay(b), install(b, testenv.Program(b, "helm"))
	inlay := func(c *cost, folder string, arguments ...string) {
		c.run(b, folder, program, append(arguments, "--root", "c")...)
	}
	charts := []string{"--charts", "--chart-cache", cache}
	inlay(&cost{}, small, append([]string{"build"}, charts...)...)

	var build, tenfold, helm, plainDiff, chartDiff cost
	for b.Loop() {
		inlay(&build, small, append([]string{"build"}, charts...)...)
		inlay(&tenfold, large, append([]string{"build"}, charts...)...)
		inlay(&plainDiff, bumped, "diff", "--base", small)
		inlay(&chartDiff, bumped, append([]string{"diff", "--base", small}, charts...)...)
		for i := range benchReleases {
			helm.run(b, packages, helmProgram, "template", fmt.Sprint("app", i), fmt.Sprintf("shop-1.0.%d.tgz", i%benchCharts), "--include-crds", "--skip-tests", "--set", "replicas=2")
		}
	}
	require.Greater(b, build.objects, benchReleases*helm.objects)
	for _, goal := range []struct {
		name, other  string
		cost, beside *cost
		most         float64
	}{{"build", "helm", &build, &helm, 1.0 / 3}, {"diff", "plain-diff", &chartDiff, &plainDiff, 2}, {"tenfold", "build", &tenfold, &build, 11}} {
		goal.cost.report(b, goal.name)
		goal.beside.report(b, goal.other)
		ratio := float64(goal.cost.wall) / float64(goal.beside.wall)
		if b.ReportMetric(ratio, goal.name+"-ratio"); ratio > goal.most {
			b.Errorf("%s takes %v, and %s %v", goal.name, goal.cost, goal.other, goal.beside)
		}
	}
}
