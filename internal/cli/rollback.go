package cli

import (
	"github.com/spf13/cobra"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/operate"
)

func rollbackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback NAME",
		Short: "Put an ExternalSecret's target back to an earlier revision, and keep it there",
		Long: `Read the versions that an earlier revision had, write them to the target, and keep
it there until resume. The store is not changed. The command why lists the revisions.`,
		Example: `  inlay rollback database -n shop
  inlay rollback database -n shop --to 3`,
		Args: cobra.ExactArgs(1),
	}
	flags := addRequestFlags(command, operate.Kinds{operate.ExternalSecrets})
	to := command.Flags().Int64("to", 0, "the `REVISION`; by default, the last that had other versions")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("to", cobra.NoFileCompletions))

	command.RunE = func(command *cobra.Command, names []string) error {
		if command.Flags().Changed("to") && *to < 1 {
			return usagef("--to: revisions count from 1")
		}
		cluster, selection, objects, err := flags.find(command, names)
		if err != nil {
			return err
		}
		message, err := cluster.Rollback(command.Context(), objects[0].(*v1.ExternalSecret), *to, flags.timeout)
		if err := flags.finish(command, operate.ResultOf(objects[0], message, err)); err != nil {
			return err
		}
		command.PrintErrln("Once the store has a good value:", cluster.Command("resume", selection.Names[0]))
		return nil
	}
	return command
}
