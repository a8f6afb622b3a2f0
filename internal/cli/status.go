package cli

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate"
)

const storeFilterUsage = "only those that use the `STORE` of this name; ss/NAME or css/NAME tells its kind"

// messageWidth keeps a row near the width of a screen.
const messageWidth = 80

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "List ExternalSecrets and PushSecrets, with what is wrong first",
		Example: `  inlay status -A
  inlay status -n shop --store vault -o json`,
	}
	flags := addClusterFlags(command, operate.Syncing)
	flags.addFilters(command, storeFilterUsage)

	command.RunE = func(command *cobra.Command, names []string) error {
		_, selection, objects, err := flags.find(command, names)
		switch rows := operate.Status(objects, time.Now()); {
		case err != nil:
			return err
		case flags.wantsJSON():
			return report.WriteJSON(command.OutOrStdout(), rows)
		case len(rows) == 0:
			command.PrintErrln("No ExternalSecret or PushSecret found", scope(selection))
			return nil
		default:
			return printStatus(command.OutOrStdout(), rows, flags.all)
		}
	}
	return command
}

func printStatus(out io.Writer, rows []operate.Row, withNamespace bool) error {
	table := [][]cell{cells("NAMESPACE", "NAME", "STORE", "TARGET", "STATE", "LAST CHANGE", "NEXT REFRESH", "")}
	if slices.ContainsFunc(rows, func(row operate.Row) bool { return row.Message != "" }) {
		table[0][7].text = "MESSAGE"
	}
	for _, row := range rows {
		var stores []string
		for _, store := range row.Stores {
			stores = append(stores, strings.TrimPrefix(operate.ShortName(v1.ObjectReference(store)), "ss/"))
		}
		next := relative(row.NextRefresh)
		if row.State == operate.Failed || row.State == operate.Held {
			next = "retrying"
		} else if !row.NextRefresh.IsZero() && time.Until(row.NextRefresh) < time.Second {
			next = "due"
		}
		message := []rune(operate.WithoutAdvice(row.Message))
		if len(message) > messageWidth && row.State == operate.Failed {
			// A failure starts with the field, and ends with the cause.
			message = append([]rune("…"), message[len(message)-messageWidth+1:]...)
		} else if len(message) > messageWidth {
			message = append(message[:messageWidth-1], '…')
		}
		line := cells(row.Namespace, operate.ShortName(v1.ObjectReference(row.Object)), cmp.Or(strings.Join(stores, ","), "-"), cmp.Or(row.Target, "-"))
		table = append(table, slices.Concat(line, []cell{stateCell(row.State)}, cells(relative(row.LastChange), next, string(message))))
	}
	for i := 0; !withNamespace && i < len(table); i++ {
		table[i] = table[i][1:]
	}
	return printRows(out, table)
}
