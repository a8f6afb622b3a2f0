package chart

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// DefaultTimeout is how long a release's templates may run. Those of a large chart take about a second.
const DefaultTimeout = 30 * time.Second

// runawayError says why a worker was lost. It owes nothing to the values.
type runawayError string

func (e runawayError) Error() string { return string(e) }

type worker struct {
	process *exec.Cmd
	tasks   *gob.Encoder
	answers *gob.Decoder
	// holds is the digest of the chart that it has.
	holds [sha256.Size]byte
}

// idle has the workers that wait for a task. They end with this process.
var idle = make(chan *worker, runtime.GOMAXPROCS(0))

// Prepare starts a worker, which the first rendering would otherwise wait for.
func Prepare() {
	// That rendering reports a failure.
	if w, err := takeWorker(); err == nil {
		w.release()
	}
}

func takeWorker() (*worker, error) {
	select {
	case w := <-idle:
		return w, nil
	default:
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(program, workerArgument)
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	return &worker{process: process, tasks: gob.NewEncoder(input), answers: gob.NewDecoder(output)}, process.Start()
}

func (w *worker) release() {
	select {
	case idle <- w:
	default:
		w.end()
	}
}

// end has no use for the errors, which say that the process is gone.
func (w *worker) end() {
	_ = w.process.Process.Kill()
	_ = w.process.Wait()
}

// execute gives the text of each of the chart's templates.
func (c *Chart) execute(ctx context.Context, next task, timeout time.Duration) (map[string]string, error) {
	w, err := takeWorker()
	if err != nil {
		return nil, fmt.Errorf("the process for its templates did not start: %w", err)
	}
	if w.holds != c.Digest {
		next.Files, w.holds = c.files, c.Digest
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, runawayError(fmt.Sprintf("its templates were stopped after %s; if they need longer, raise --chart-timeout", timeout)))
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = w.process.Process.Kill() })

	var result answer
	if err = w.tasks.Encode(next); err == nil {
		err = w.answers.Decode(&result)
	}
	switch spared := spare(); {
	case !spared:
		w.end()
		return nil, context.Cause(ctx)
	case err != nil:
		w.end()
		return nil, runawayError(fmt.Sprintf("its templates were stopped, since they nest without end or need more than %d GiB of memory", maxMemory>>30))
	}
	if w.release(); result.Error != "" {
		return nil, errors.New(result.Error)
	}
	return result.Texts, nil
}
