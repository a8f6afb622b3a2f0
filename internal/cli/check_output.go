package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/check"
	"inlay.dev/inlay/internal/offline/repo/report"
)

func (f *checkFlags) print(command *cobra.Command, found check.Report) error {
	if f.format.value == "json" {
		return report.WriteJSON(command.OutOrStdout(), found)
	}
	err := printFindings(command.OutOrStdout(), found.Findings)
	for _, gap := range found.Gaps {
		objects := gap.Objects[0]
		if more := len(gap.Objects) - 1; more > 0 {
			objects += fmt.Sprintf(" and %d more", more)
		}
		command.PrintErrf("note: %s: not checked: %s\n", report.Printable(objects), report.Printable(gap.Reason))
	}
	command.PrintErrf("checked %s: %s, %s\n", report.Count(found.Checked, "object"), report.Count(found.Blockers, "blocker"), report.Count(len(found.Findings)-found.Blockers, "warning"))
	return err
}

func printFindings(out io.Writer, findings []check.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// Flush reports a write that failed.
	_, _ = fmt.Fprintln(table, "SEVERITY\tTOPIC\tOBJECT\tFINDING")
	for _, finding := range findings {
		message := finding.Message
		if !strings.Contains(message, finding.Flag) {
			message += " without " + finding.Flag
		}
		if finding.Position != "" {
			message += " (" + finding.Position + ")"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", finding.Severity, finding.Topic, report.Printable(finding.Object()), report.Printable(message))
	}
	return table.Flush()
}
