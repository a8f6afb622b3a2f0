package cli

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

const pluginName = "kubectl inlay"

// Main is Run for a whole command line. The program's name tells whether kubectl runs it, as a plugin or for a plugin's completions.
func Main(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl-inlay":
		return runAs(ctx, pluginName, argv[1:], stdin, stdout, stderr)
	case "kubectl_complete-inlay":
		return runAs(ctx, pluginName, append([]string{cobra.ShellCompRequestCmd}, argv[1:]...), stdin, stdout, stderr)
	}
	return Run(ctx, argv[1:], stdin, stdout, stderr)
}

// rename makes the help say how the user runs the program.
func rename(root *cobra.Command, name string) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	replacer := strings.NewReplacer("  inlay ", "  "+name+" ", "| inlay ", "| "+name+" ")
	for _, command := range root.Commands() {
		command.Example = replacer.Replace(command.Example)
	}
}
