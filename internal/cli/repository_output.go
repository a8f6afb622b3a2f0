package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
)

// choice is a flag that takes one of a few words. The first is its default.
type choice struct {
	value   string
	allowed []string
}

func choiceFlag(command *cobra.Command, name, shorthand, purpose string, allowed ...string) *choice {
	flag := &choice{value: allowed[0], allowed: allowed}
	command.Flags().VarP(flag, name, shorthand, purpose+": "+flag.list())
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return flag
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) list() string {
	last := len(c.allowed) - 1
	return strings.Join(c.allowed[:last], ", ") + " or " + c.allowed[last]
}

func (c *choice) Set(text string) error {
	if c.value = text; !slices.Contains(c.allowed, text) {
		return errors.New("must be " + c.list())
	}
	return nil
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// progressDelay keeps a short run free of flicker.
const progressDelay = 200 * time.Millisecond

// progress keeps one line of a terminal up to date.
type progress struct {
	// out is nil where there is no terminal.
	out   io.Writer
	from  time.Time
	shown bool
}

func newProgress(out io.Writer) *progress {
	if !isTerminal(out) {
		return &progress{}
	}
	return &progress{out: out, from: time.Now().Add(progressDelay)}
}

func (p *progress) show(done, known int) {
	if p.out != nil && time.Now().After(p.from) {
		p.shown = true
		_, _ = fmt.Fprintf(p.out, "\rBuilding: %d of %d\x1b[K", done, known)
	}
}

func (p *progress) clear() {
	if p.shown {
		p.shown = false
		_, _ = fmt.Fprint(p.out, "\r\x1b[K")
	}
}

// remark writes what may make the output differ from the cluster, and gives the faults that keep something out of it.
func remark(command *cobra.Command, units []*repo.Unit) (faults []repo.Finding) {
	var notes []string
	users := map[string][]*repo.Unit{}
	for _, unit := range units {
		if unit.Reason != "" {
			command.PrintErrf("note: %s is %s: %s\n", report.Printable(unit.ID.String()), unit.State, report.Printable(unit.Reason))
		}
		for _, finding := range unit.Findings {
			if finding.Severity == repo.Error && finding.Check != repo.SubstituteFromCheck {
				faults = append(faults, finding)
			} else {
				command.PrintErrln("note:", report.Printable(finding.String()))
			}
		}
		for _, note := range unit.Notes {
			if len(users[note]) == 0 {
				notes = append(notes, note)
			}
			if !slices.Contains(users[note], unit) {
				users[note] = append(users[note], unit)
			}
		}
	}
	for _, note := range notes {
		subject := users[note][0].ID.String()
		if more := len(users[note]) - 1; more > 0 {
			subject += fmt.Sprintf(" and %d more", more)
		}
		command.PrintErrln("note:", report.Printable(subject+": "+note))
	}
	return faults
}

func asError(faults []repo.Finding) error {
	all := make([]error, len(faults))
	for i, fault := range faults {
		all[i] = errors.New(report.Printable(fault.String()))
	}
	return errors.Join(all...)
}
