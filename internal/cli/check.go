package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"inlay.dev/inlay/internal/offline/check"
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
	repository                     repositoryFlags
	fetch, asFiles                 bool
	format                         *choice
	namespace, kubeconfig, context string
}

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "List what would stop working or change in a move from External Secrets Operator",
		Long: `List what would stop working or change in a move from External Secrets Operator.

It reads files, folders or standard input (-), or else the cluster, and changes
nothing. A folder that is a Flux repository is built first. Give it the flags
that the controller will have. It exits 1 on a blocker.`,
		Example: `  inlay check
  inlay check .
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
	flags.BoolVar(&f.asFiles, "files", false, "check a Flux repository's files as they are written, and build nothing")
	f.repository.render = &renderFlags{}
	flags.StringVar(&f.repository.root, "root", "", "the `DIR` that one cluster of a Flux repository syncs; by default all are checked")
	flags.StringArrayVar(&f.repository.sources, "source", nil, "a folder that stands for a Flux source, as `KIND/NAMESPACE/NAME=DIR`")
	flags.StringArrayVar(&f.repository.existing, "existing", nil, "a `FILE` or folder of objects that a Flux repository's cluster has from elsewhere")
	flags.BoolVar(&f.repository.remoteBases, "remote-bases", false, "let kustomize download files and clone repositories")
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
		read, err := f.read(command, paths)
		faults := append(read.faults, err)
		if err != nil || len(read.inputs) == 0 {
			return errors.Join(faults...)
		}
		found := check.Report{Findings: []check.Finding{}, Gaps: []check.Gap{}}
		for _, input := range read.inputs {
			one, err := check.Run(command.Context(), input, f.options())
			if err != nil {
				return err
			}
			found.Join(one)
		}
		found.Join(read.left)
		if found.Blockers > 0 {
			faults = append(faults, errors.New(report.Count(found.Blockers, "blocker")))
		}
		return errors.Join(append(faults, f.print(command, found))...)
	}
	return command
}

// read gives no input if there is nothing to check. A broken document does not stop the others.
func (f *checkFlags) read(command *cobra.Command, paths []string) (checkInputs, error) {
	switch {
	case f.isRepository(command, paths):
		return f.readRepository(command, paths[0])
	case slices.ContainsFunc([]string{"root", "source", "existing", "remote-bases"}, command.Flags().Changed):
		return checkInputs{}, usagef("--root, --source, --existing and --remote-bases are for one folder that is a Flux repository")
	case len(paths) > 0:
		return f.readFiles(command, paths), nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured: set --kubeconfig or KUBECONFIG, or name files")
	}
	if err != nil {
		return checkInputs{}, err
	}
	config.UserAgent = "inlay-check/" + version.Version
	input, err := check.FromCluster(command.Context(), config)
	if input == nil {
		return checkInputs{}, err
	}
	return checkInputs{inputs: []*check.Input{input}, faults: []error{err}}, nil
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
