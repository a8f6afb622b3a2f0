package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"inlay.dev/inlay/internal/offline/check"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/version"
	"inlay.dev/inlay/pkg/providers/webhook"
)

// policyFlags are the controller's flags that decide what works.
var policyFlags = []string{
	"allow-ambient-credentials", "webhook-allowed-hosts", "unsafe-allow-non-secret-targets", "unsafe-allow-generic-targets", "allowed-target-kinds",
	"controller-class", "require-controller-class", "template-left-delimiter", "template-right-delimiter",
}

type checkFlags struct {
	*controllerFlags
	fetch                          bool
	format                         *choice
	namespace, kubeconfig, context string
}

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "List what would stop working or change in a move from External Secrets Operator",
		Long: `List what would stop working or change in a move from External Secrets Operator.

It reads files, folders or standard input (-), or else the cluster, and changes
nothing. Give it the flags that the controller will have. It exits 1 on a blocker.`,
		Example: `  inlay check
  inlay check --fetch --allow-ambient-credentials
  kustomize build . | inlay check - -o json`,
	}
	flags, controllers := command.Flags(), &pflag.FlagSet{}
	f := &checkFlags{controllerFlags: newControllerFlags(controllers)}
	controllers.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(policyFlags, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	flags.BoolVar(&f.fetch, "fetch", false, "read the stores, and list every key that would change")
	f.format = choiceFlag(command, "output", "o", "the format", "table", "json")
	flags.StringVarP(&f.namespace, "namespace", "n", "default", "the namespace of objects in files that name none")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `FILE`, in the place of KUBECONFIG and ~/.kube/config")
	flags.StringVar(&f.context, "context", "", "the kubeconfig's context")

	command.RunE = func(command *cobra.Command, paths []string) error {
		switch err := f.validate(); {
		case err != nil:
			return usageError{err}
		case len(validation.IsDNS1123Label(f.namespace)) > 0:
			return usagef("--namespace: %q is not a namespace's name", f.namespace)
		case len(paths) > 0 && f.kubeconfig+f.context != "":
			return usagef("check files or a cluster, not both")
		case len(paths) == 0 && flags.Changed("namespace"):
			return usagef("--namespace is for files; a cluster is checked as a whole")
		}
		input, faults := f.read(command, paths)
		if input == nil {
			return errors.Join(faults...)
		}
		found, err := check.Run(command.Context(), input, f.options())
		if err != nil {
			return err
		}
		if found.Blockers > 0 {
			faults = append(faults, errors.New(report.Count(found.Blockers, "blocker")))
		}
		return errors.Join(append(faults, f.print(command, found))...)
	}
	return command
}

// read gives no input if there is nothing to check. A broken document does not stop the others.
func (f *checkFlags) read(command *cobra.Command, paths []string) (*check.Input, []error) {
	if len(paths) > 0 {
		objects, faults := manifests.Read(paths, command.InOrStdin())
		if len(objects) == 0 {
			return nil, append(faults, fmt.Errorf("no Kubernetes object in %s", strings.Join(paths, ", ")))
		}
		return check.FromFiles(objects, f.namespace), faults
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured: set --kubeconfig or KUBECONFIG, or name files")
	}
	if err != nil {
		return nil, []error{err}
	}
	config.UserAgent = "inlay-check/" + version.Version
	input, err := check.FromCluster(command.Context(), config)
	return input, []error{err}
}

func (f *checkFlags) options() check.Options {
	return check.Options{
		Providers:    allProviders(f.webhookHosts...),
		Class:        f.class,
		AllowAmbient: f.allowAmbient,
		Delimiters:   f.delimiters,
		Allowances:   map[error]string{stores.ErrAmbient: "--allow-ambient-credentials", webhook.ErrHostNotAllowed: "--webhook-allowed-hosts"},
		Guard:        f.guard,
		Generators:   allGenerators(f.webhookHosts...),
		Fetch:        f.fetch,
	}
}
