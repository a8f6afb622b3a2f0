package kubetest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"inlay.dev/inlay/internal/testenv"
)

// Shell runs the pinned programs, out of reach of the user's own clusters, keys and settings.
type Shell struct {
	// Home is the programs' home and working folder.
	Home string
	// Env holds further variables, as NAME=value.
	Env []string
}

// NewShell gives a shell in the folder home, whose programs reach the cluster as its administrator.
func (c *Cluster) NewShell(home string) (Shell, error) {
	shell := Shell{Home: home}
	return shell, os.WriteFile(shell.Kubeconfig(), c.Environment.KubeConfig, 0o600)
}

// Kubeconfig is the path of the programs' kubeconfig.
func (s Shell) Kubeconfig() string { return filepath.Join(s.Home, "kubeconfig") }

// Command prepares a program: a pinned one by its name, or any by its absolute path.
func (s Shell) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	path, err := program, error(nil)
	if !filepath.IsAbs(program) {
		path, err = testenv.FindProgram(program)
	}
	command := exec.CommandContext(ctx, path, args...)
	command.Err = err
	command.Dir = s.Home
	command.Env = append([]string{
		"HOME=" + s.Home,
		"KUBECONFIG=" + s.Kubeconfig(),
		// Helm decodes every revision that it keeps, at each upgrade.
		"HELM_MAX_HISTORY=1",
		// These programs are short-lived, so time counts for more than memory.
		"GOGC=400",
		"PATH=" + filepath.Join(testenv.Root(), "bin", "tools") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}, s.Env...)
	return command
}

// Run gives a program input, and gives its standard output. An error holds its standard error.
func (s Shell) Run(ctx context.Context, input, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := s.Command(ctx, program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(output), nil
}
