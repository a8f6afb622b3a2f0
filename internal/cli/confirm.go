package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate"
)

func confirmCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "confirm NAME",
		Short: "Show a change that is held, and let it through",
		Long: `Show what would be lost, ask, and approve that and nothing else. A bare name is an
ExternalSecret; the other kinds are ps, ces, clusterpushsecret, ks and strecon.`,
		Example: `  inlay confirm database -n shop
  inlay confirm ks/shop -n flux-system --yes`,
		Args: cobra.ExactArgs(1),
	}
	flags := addRequestFlags(command, operate.Holding)
	yes := command.Flags().BoolP("yes", "y", false, "do not ask")

	command.RunE = func(command *cobra.Command, names []string) error {
		cluster, selection, objects, err := flags.find(command, names)
		if err != nil {
			return err
		}
		held, ref := objects[0], selection.Names[0]
		hold, err := cluster.HoldOf(command.Context(), held)
		if err != nil {
			return err
		} else if len(hold.Lines) == 0 {
			return fmt.Errorf("%s: nothing is held", ref)
		} else if err := cluster.CanConfirm(held); err != nil {
			return flags.finish(command, operate.ResultOf(held, "", err))
		}
		command.PrintErrln(ref, "is held:")
		for _, line := range hold.Lines {
			command.PrintErrln(" ", report.Printable(line))
		}
		if !*yes {
			if err := askToGoAhead(command); err != nil {
				return err
			}
		}
		message, err := cluster.Confirm(command.Context(), held, hold, flags.timeout)
		return flags.finish(command, operate.ResultOf(held, message, err))
	}
	return command
}

func askToGoAhead(command *cobra.Command) error {
	in, isFile := command.InOrStdin().(*os.File)
	if !isFile || !term.IsTerminal(int(in.Fd())) {
		return errors.New("nothing was confirmed: there is no terminal to ask at, so add --yes")
	}
	command.PrintErr("Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		// The end of the input is a no.
		line, _ := bufio.NewReader(in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-command.Context().Done():
		command.PrintErrln()
	}
	return errors.New("nothing was confirmed")
}
