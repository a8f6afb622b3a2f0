package cli

import (
	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/operate"
)

func syncCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sync [NAME...]",
		Short: "Read the stores now, and wait for the targets",
		Long: `Have ExternalSecrets read their stores, or PushSecrets push, and wait for the outcome.
Generated values stay. It exits 1 if one fails, is suspended, or never reads again.`,
		Example: `  inlay sync database -n shop
  inlay sync --key shop/database -A
  inlay sync --store css/vault -l tier=web -A`,
	}
	flags := addRequestFlags(command, operate.Syncing)
	flags.addFilters(command, storeFilterUsage)
	command.Flags().StringVar(&flags.key, "key", "", "only the ExternalSecrets that read or find this `KEY` of a store")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("key", cobra.NoFileCompletions))

	command.RunE = func(command *cobra.Command, names []string) error {
		return flags.send(command, names, (*operate.Cluster).Sync)
	}
	return command
}
