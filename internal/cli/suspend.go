package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/operate"
)

func suspendCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "suspend [NAME...]",
		Short: "Stop all work on ExternalSecrets, PushSecrets or a store's users",
		Long: `Stop refreshing, repairing and pushing until resume. Targets stay as they are,
and can be edited by hand.`,
		Example: `  inlay suspend database -n shop --reason "incident 42"
  inlay suspend --store css/vault`,
	}
	flags := addRequestFlags(command, operate.Suspendable)
	flags.addFilters(command, "the `STORE` to suspend, with all its users: NAME, or css/NAME for a ClusterSecretStore")
	reason := command.Flags().String("reason", "", "what others will read in the status")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("reason", cobra.NoFileCompletions))

	command.RunE = func(command *cobra.Command, names []string) error {
		if strings.EqualFold(strings.TrimSpace(*reason), "false") {
			return usagef("--reason: %q would not suspend", *reason)
		}
		return flags.send(command, flags.storeAsName(names), func(cluster *operate.Cluster) operate.Request { return cluster.Suspend(*reason) })
	}
	return command
}
