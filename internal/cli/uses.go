package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate/trace"
)

func usesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "uses KEY",
		Short: "Show everything that a store's key reaches, down to the workloads",
		Long: `Show what changes when a key is rotated: the ExternalSecrets that read or find it,
their targets, and the copies, pushes, Kustomizations and workloads behind those.`,
		Example: `  inlay uses shop/database -A
  inlay uses shop/database -A --store css/vault -o json`,
		Args: cobra.ExactArgs(1),
	}
	flags := addClusterFlags(command, nil)
	flags.addFilters(command, storeFilterUsage)

	command.RunE = func(command *cobra.Command, args []string) error {
		if flags.key = args[0]; flags.key == "" {
			return usagef("the key is empty")
		}
		cluster, selection, err := flags.open(command, nil)
		if err != nil {
			return err
		}
		found, err := trace.Uses(command.Context(), cluster, selection)
		if err != nil {
			return err
		}
		defer printNotRead(command.ErrOrStderr(), found)
		out := command.OutOrStdout()
		if flags.wantsJSON() {
			err = report.WriteJSON(out, found)
		} else if err = printTrees(out, found.Trees); err == nil && len(found.Trees) > 0 {
			_, err = fmt.Fprintf(out, "\n%s reaches %s.\n", report.Printable(flags.key), report.Printable(found.Counts()))
		}
		if len(found.Trees) == 0 {
			return fmt.Errorf("nothing uses the key %q %s", flags.key, scope(selection))
		} else if !flags.all {
			command.PrintErrln("note: this starts from the readers", scope(selection))
		}
		return err
	}
	return command
}
