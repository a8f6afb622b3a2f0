package testenv

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Poll is the time between two looks at a condition.
const Poll = 20 * time.Millisecond

// Patience is how long a wait for a condition lasts. Only a failing test spends it, so it allows for a very busy machine.
// Set INLAY_TEST_PATIENCE to a shorter duration while fixing one.
var Patience = patience()

func patience() time.Duration {
	if chosen, err := time.ParseDuration(os.Getenv("INLAY_TEST_PATIENCE")); err == nil {
		return chosen
	}
	return 2 * time.Minute
}

// Output collects what a process or logger writes. It is safe for concurrent use.
type Output struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (o *Output) Write(text []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(text)
}

func (o *Output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// Process is a running server.
type Process struct {
	// Output has all that the process has printed.
	Output Output

	command *exec.Cmd
	exited  chan struct{}
}

// StartProcess starts command, and returns once ready gives nil.
func StartProcess(command *exec.Cmd, ready func(context.Context) error) (*Process, error) {
	process := &Process{command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr = &process.Output, &process.Output
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		// An early end shows below, and a later one in the test that needs the server.
		_ = command.Wait()
		close(process.exited)
	}()

	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return process, nil
		}
		select {
		case <-time.After(Poll):
			continue
		case <-process.exited:
		case <-ctx.Done():
			process.Kill()
		}
		return nil, fmt.Errorf("%s did not become ready: %w\n%s", command.Path, err, &process.Output)
	}
}

// Stop asks the process to end, and waits until it has.
func (p *Process) Stop() {
	// The signal fails only if the process has already ended.
	_ = p.command.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Kill()
	}
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	<-p.exited
}

// ExitCode gives the exit code of a process that has ended, which is -1 if a signal ended it.
func (p *Process) ExitCode() (code int, ended bool) {
	select {
	case <-p.exited:
		return p.command.ProcessState.ExitCode(), true
	default:
		return 0, false
	}
}

// PID is the process's ID.
func (p *Process) PID() int { return p.command.Process.Pid }
