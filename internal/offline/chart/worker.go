package chart

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/engine"

	"inlay.dev/inlay/internal/kube/leaves"
)

// Go's templates cannot be interrupted, and one that nests without end takes its process down.
// So they run in workers: copies of this program, which can be killed.

const (
	// workerArgument makes this program a worker.
	workerArgument = "(render charts)"

	maxMemory  = 1 << 30
	maxStack   = 128 << 20
	maxOutput  = 64 << 20
	memoryPoll = 20 * time.Millisecond
)

// task asks a worker to run a chart's templates.
type task struct {
	// Files is empty if the chart is that of the last task.
	Files           map[string][]byte
	Name, Namespace string
	Version         string
	Values          map[string]any
	Cluster         *common.Capabilities
}

type answer struct {
	Texts map[string]string
	Error string
}

// Serving from here lets every program that imports this package be a worker, a test binary too.
func init() {
	gob.Register(map[string]any{})
	gob.Register([]any{})
	if len(os.Args) == 2 && os.Args[1] == workerArgument {
		serve(os.Stdin, os.Stdout)
	}
}

// serve never returns. It exits as soon as its input ends, so that no template outlives the command.
func serve(input io.Reader, output io.Writer) {
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(maxMemory / 2)
	go watchMemory()

	tasks := make(chan task)
	go func() {
		var current *Chart
		answers := gob.NewEncoder(output)
		for next := range tasks {
			var result answer
			var err error
			if len(next.Files) > 0 {
				current, err = newChart(next.Files)
			}
			if err == nil {
				result.Texts, err = next.run(current)
			}
			if err != nil {
				result = answer{Error: err.Error()}
			}
			if answers.Encode(result) != nil {
				os.Exit(1)
			}
		}
	}()
	for decoder := gob.NewDecoder(input); ; {
		var next task
		if decoder.Decode(&next) != nil {
			os.Exit(0)
		}
		tasks <- next
	}
}

func watchMemory() {
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(memoryPoll) {
		if metrics.Read(used); used[0].Value.Uint64() > maxMemory {
			os.Exit(1)
		}
	}
}

func (t task) run(c *Chart) (map[string]string, error) {
	// gob gives nil for an empty list, which a template would print as null. The copy has none.
	values, _ := leaves.Replace(t.Values, func(text string) any { return text }).(map[string]any)
	// Nor does it carry the version's unexported part.
	if version, err := common.ParseKubeVersion(t.Cluster.KubeVersion.Version); err == nil {
		t.Cluster.KubeVersion = *version
	}
	prepared, err := c.prepare(Side{Release: Release{Name: t.Name, Namespace: t.Namespace}, Values: values, Version: t.Version}, t.Cluster)
	if err != nil {
		return nil, err
	}
	texts, err := engine.Engine{CustomTemplateFuncs: steadyFunctions}.RenderWithContext(context.Background(), prepared.chart, prepared.top)
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	if size > maxOutput {
		return nil, fmt.Errorf("its templates give more than %d MiB", maxOutput>>20)
	}
	return texts, err
}
