package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate"
)

// requestFlags are those of the commands that ask the controller for something.
type requestFlags struct {
	*clusterFlags
	timeout time.Duration
}

func addRequestFlags(command *cobra.Command, kinds operate.Kinds) *requestFlags {
	f := &requestFlags{clusterFlags: addClusterFlags(command, kinds)}
	command.Flags().DurationVar(&f.timeout, "timeout", 2*time.Minute, "how long to wait for the controller")
	command.PreRunE = func(*cobra.Command, []string) error {
		if f.timeout <= 0 {
			return usagef("--timeout must be longer than zero")
		}
		// An unset variable in a script must not widen what is changed.
		for _, name := range []string{"selector", "store", "key"} {
			if flag := command.Flag(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
				return usagef("--%s is empty", name)
			}
		}
		if _, err := operate.Stores.Parse(f.store, ""); f.store != "" && err != nil {
			return usagef("--store: %w", err)
		}
		return nil
	}
	return f
}

// storeAsName is for the commands whose --store is the object to change.
func (f *requestFlags) storeAsName(names []string) []string {
	store := f.store
	if f.store = ""; store == "" {
		return names
	} else if !strings.Contains(store, "/") {
		store = operate.SecretStores.Short + "/" + store
	}
	return append(names, store)
}

// send makes a request of the selected objects, and prints each answer as it comes.
func (f *requestFlags) send(command *cobra.Command, names []string, request func(*operate.Cluster) operate.Request) error {
	if len(names) == 0 && f.selector+f.store+f.key == "" {
		return usagef("name an object, or select some with a flag such as -l")
	}
	cluster, selection, objects, err := f.find(command, names)
	if err != nil {
		return err
	} else if len(objects) == 0 {
		return errors.New("nothing matches " + scope(selection))
	}

	width := 0
	for _, object := range objects {
		width = max(width, len(operate.Reference(object).String()))
	}
	isLive := len(objects) > 1 && !f.wantsJSON()
	if isTerminal(command.ErrOrStderr()) {
		command.PrintErrf("Waiting up to %s for %s…\n", f.timeout, report.Count(len(objects), "object"))
	}
	var results []operate.Result
	cluster.Send(command.Context(), request(cluster), objects, f.timeout, func(result operate.Result) {
		if results = append(results, result); isLive {
			count := fmt.Sprintf("[%*d/%d]", len(fmt.Sprint(len(objects))), len(results), len(objects))
			err = cmp.Or(err, printRows(command.OutOrStdout(), [][]cell{append(cells(count), resultRow(result, width)...)}))
		}
	})
	return cmp.Or(err, f.finish(command, results...))
}

func resultRow(result operate.Result, width int) []cell {
	mark, colour := "✓", green
	if !result.OK {
		mark, colour = "✗", red
	}
	return []cell{{fmt.Sprintf("%s %-*s", mark, width, result.Object), colour}, {text: result.Message}}
}

// finish prints what has not been printed. A lone failure is the command's error.
func (f *requestFlags) finish(command *cobra.Command, results ...operate.Result) (err error) {
	failed := slices.DeleteFunc(slices.Clone(results), func(result operate.Result) bool { return result.OK })
	if f.wantsJSON() {
		slices.SortFunc(results, func(a, b operate.Result) int { return cmp.Compare(a.String(), b.String()) })
		err = report.WriteJSON(command.OutOrStdout(), results)
	} else if len(results) == 1 && len(failed) == 0 {
		err = printRows(command.OutOrStdout(), [][]cell{resultRow(results[0], 0)})
	}
	switch {
	case len(failed) == 0:
		return err
	case len(results) == 1:
		return fmt.Errorf("%s: %s", failed[0].Object, report.Printable(failed[0].Message))
	}
	return fmt.Errorf("%d of %d failed", len(failed), len(results))
}
