package repo_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

// apps makes a repository about as large as a well-filled home cluster's.
const apps = 78

// generate writes a repository in which one parent patches all of its children, which is the hardest shape for kustomize.
func generate(b *testing.B, count int) string {
	source := files{
		"cluster/ks.yaml": ks("apps", "apps", `patches: [{target: {kind: Kustomization}, patch: '{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: any},
			spec: {patches: [{target: {kind: HelmRelease}, patch: "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: any}, spec: {timeout: 9m}}"}]}}'}]`),
		"component/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [backup.yaml]",
		"component/backup.yaml": object("ExternalSecret", `"${APP}-backup"`,
			"spec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: backup}}], target: {template: {data: {url: '{{ .bucket }}/${APP}'}}}}"),
	}
	values := "spec:\n  values:\n"
	for i := range 40 {
		values += fmt.Sprintf("    part%d:\n      image: registry.example.com/part:%d\n      replicas: 2\n", i, i)
	}
	for i := range count {
		name, team := fmt.Sprint("app", i), fmt.Sprint("apps/team", i/6)
		folder := team + "/" + name
		source[team+"/kustomization.yaml"] = cmp.Or(source[team+"/kustomization.yaml"], "resources:\n") + "  - " + name + "/ks.yaml\n"
		source[folder+"/ks.yaml"] = ks(name, folder+"/app", "targetNamespace: "+name, "components: [../../../../component]", "postBuild: {substitute: {APP: "+name+"}}")
		source[folder+"/app/kustomization.yaml"] = "resources: [release.yaml, more.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=b]}]"
		source[folder+"/app/release.yaml"] = object("HelmRelease", name, values)
		source[folder+"/app/more.yaml"] = configMap("host", "${APP}.example.com") + configMap("zone", "${ZONE:=north}")
	}
	top := b.TempDir()
	for name, content := range source {
		require.NoError(b, os.MkdirAll(filepath.Join(top, filepath.Dir(name)), 0o700))
		require.NoError(b, os.WriteFile(filepath.Join(top, name), []byte(strings.ReplaceAll(content, "\t", " ")), 0o600))
	}
	return top
}

// cost adds up the runs of one command.
type cost struct {
	wall, cpu time.Duration
	// peak is the largest resident memory, in bytes.
	peak    uint64
	objects int
}

func (c *cost) run(b *testing.B, folder, program string, arguments ...string) {
	command := exec.CommandContext(b.Context(), program, arguments...)
	command.Dir, command.Env = folder, []string{"HOME=" + b.TempDir()}
	var output bytes.Buffer
	command.Stdout = &output
	start := time.Now()
	require.NoError(b, command.Start())
	var watching sync.WaitGroup
	watching.Go(func() { c.peak = max(c.peak, peakMemory(command.Process.Pid)) })
	err := command.Wait()
	c.wall += time.Since(start)
	watching.Wait()
	require.NoError(b, err, program)
	c.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	c.objects = bytes.Count(output.Bytes(), []byte("\nkind: "))
}

// peakMemory follows a process to its end. The figure that wait gives is at least that of the parent, which is as large as some of these.
func peakMemory(pid int) (peak uint64) {
	process, err := procfs.NewProc(pid)
	for err == nil {
		var status procfs.ProcStatus
		status, err = process.NewStatus()
		peak = max(peak, status.VmHWM)
		time.Sleep(10 * time.Millisecond)
	}
	return peak
}

// install copies a program. How much of one is resident depends on how its file came into the page cache, so all come the same way.
func install(b *testing.B, program string) string {
	content, err := os.ReadFile(program)
	require.NoError(b, err)
	installed := filepath.Join(b.TempDir(), filepath.Base(program))
	file, err := os.OpenFile(installed, os.O_CREATE|os.O_WRONLY, 0o700)
	require.NoError(b, err)
	// As tar unpacks it.
	for chunk := range slices.Chunk(content, 32<<10) {
		_, err := file.Write(chunk)
		require.NoError(b, err)
	}
	require.NoError(b, file.Close())
	return installed
}

// installInlay needs make build.
func installInlay(b *testing.B) string {
	return install(b, filepath.Join(testenv.Root(), "bin", "inlay"))
}

// String is for a failed benchmark, which prints no metrics.
func (c *cost) String() string { return fmt.Sprintf("%v (CPU %v, %d MiB)", c.wall, c.cpu, c.peak>>20) }

func (c *cost) report(b *testing.B, name string) {
	b.ReportMetric(float64(c.wall.Milliseconds())/float64(b.N), name+"-ms")
	b.ReportMetric(float64(c.cpu.Milliseconds())/float64(b.N), name+"-cpu-ms")
	b.ReportMetric(float64(c.peak>>20), name+"-MiB")
	b.ReportMetric(float64(c.objects), name+"-objects")
}

// BenchmarkBesideFlux takes the repository at INLAY_BENCH_REPO, which must have one root, or else a generated one.
func BenchmarkBesideFlux(b *testing.B) {
	folder := generate(b, apps)
	if given := os.Getenv("INLAY_BENCH_REPO"); given != "" {
		// flux build writes into the tree.
		folder = b.TempDir()
		require.NoError(b, os.CopyFS(folder, os.DirFS(given)))
	}
	top := load(b, readFolder(b, folder)).Root
	definition := sopstest.WriteFile(b, "root.yaml", ks("flux-system", top))
	ours, theirs := installInlay(b), install(b, testenv.Program(b, "flux"))
	var inlay, flux cost
	for b.Loop() {
		inlay.run(b, folder, ours, "build")
		flux.run(b, folder, theirs, "build", "kustomization", "flux-system", "--path", top, "--kustomization-file", definition,
			"--dry-run", "--recursive", "--local-sources", "GitRepository/flux-system/flux-system=.")
	}
	inlay.report(b, "inlay")
	flux.report(b, "flux")
	ratio, memory := float64(inlay.wall)/float64(flux.wall), float64(inlay.peak)/float64(flux.peak)
	b.ReportMetric(ratio, "time-ratio")
	b.ReportMetric(memory, "memory-ratio")
	require.GreaterOrEqual(b, inlay.objects, flux.objects)
	require.LessOrEqual(b, ratio, 0.5, "%v beside %v", &inlay, &flux)
	require.LessOrEqual(b, memory, 1.5, "%v beside %v", &inlay, &flux)
}

func BenchmarkTenTimesTheSize(b *testing.B) {
	smallFolder, largeFolder := generate(b, apps), generate(b, 10*apps)
	program := installInlay(b)
	var small, large cost
	for b.Loop() {
		small.run(b, smallFolder, program, "build")
		large.run(b, largeFolder, program, "build")
	}
	small.report(b, "small")
	large.report(b, "large")
	for unit, ratio := range map[string]float64{"time-ratio": float64(large.wall) / float64(small.wall), "memory-ratio": float64(large.peak) / float64(small.peak)} {
		b.ReportMetric(ratio, unit)
		require.LessOrEqual(b, ratio, 11.0, "%s, from %v to %v", unit, &small, &large)
	}
}
