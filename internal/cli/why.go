package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/operate/trace"
)

func whyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "why NAME",
		Short: "Show an ExternalSecret's chain from credential to workloads, and where it is broken",
		Long: `Show what an ExternalSecret or PushSecret needs and what it feeds, with the
broken link and its remedy, and the last changes of the target. No value is shown.`,
		Example: `  inlay why database -n shop
  inlay why ps/backup -o json`,
		Args: cobra.ExactArgs(1),
	}
	flags := addClusterFlags(command, operate.Syncing)

	command.RunE = func(command *cobra.Command, names []string) error {
		cluster, _, objects, err := flags.find(command, names)
		if err != nil {
			return err
		}
		found, err := trace.Why(command.Context(), cluster, objects[0])
		if err != nil {
			return err
		}
		defer printNotRead(command.ErrOrStderr(), found)
		out := command.OutOrStdout()
		if flags.wantsJSON() {
			return report.WriteJSON(out, found)
		}
		if err := printTrees(out, found.Trees); err != nil || len(found.History) == 0 {
			return err
		}
		return printHistory(out, cluster, objects[0].(*v1.ExternalSecret))
	}
	return command
}

func printHistory(out io.Writer, cluster *operate.Cluster, es *v1.ExternalSecret) error {
	rows := [][]cell{nil, cells("REVISION", "WHEN", "CAUSE", "KEYS", "VERSIONS", "")}
	heldAt := es.Status.RolledBackTo
	if heldAt != 0 && es.Status.History.Find(heldAt) == nil {
		// The newest revision has the same versions.
		heldAt = es.Status.History[0].Number
	}
	for _, revision := range es.Status.History {
		var versions []string
		for _, secret := range revision.Versions {
			versions = append(versions, secret.Key+"@"+cmp.Or(secret.Version, "none"))
		}
		remark := ""
		if revision.NoRollback != "" {
			remark = "no rollback: " + revision.NoRollback
		} else if revision.Number == heldAt {
			remark = "← rolled back to this"
		} else if revision.RolledBackFrom {
			remark = "rolled back from"
		}
		rows = append(rows, cells(fmt.Sprint(revision.Number), relative(revision.Time.Time), string(revision.Cause), cmp.Or(revision.Keys(), "-"), cmp.Or(strings.Join(versions, ", "), "-"), remark))
	}
	if previous, err := operate.ChooseRevision(es, 0); err == nil {
		rows = append(rows, nil, cells(fmt.Sprintf("To go back: %s --to %d", cluster.Command("rollback", operate.Reference(es)), previous.Number)))
	}
	return printRows(out, rows)
}
