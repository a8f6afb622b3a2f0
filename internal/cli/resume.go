package cli

import (
	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/operate"
)

func resumeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "resume [NAME...]",
		Short: "End a suspension or a rollback, and wait for the sync",
		Long:  `End a suspension or a rollback. The target gets what the stores hold now, so correct that first.`,
		Example: `  inlay resume database -n shop
  inlay resume --store css/vault`,
	}
	flags := addRequestFlags(command, operate.Suspendable)
	flags.addFilters(command, "the `STORE` to resume: NAME, or css/NAME for a ClusterSecretStore")

	command.RunE = func(command *cobra.Command, names []string) error {
		return flags.send(command, flags.storeAsName(names), (*operate.Cluster).Resume)
	}
	return command
}
