package cli

import (
	"errors"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/version"
)

// clusterFlags are those of the commands that work on a cluster, as kubectl has them.
type clusterFlags struct {
	kubeconfig, context, namespace string
	selector, store, key           string
	all                            bool
	format                         *choice
	// kinds are those that the arguments may name.
	kinds operate.Kinds
}

func addClusterFlags(command *cobra.Command, kinds operate.Kinds) *clusterFlags {
	f, flags := &clusterFlags{kinds: kinds}, command.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `FILE`, in the place of KUBECONFIG and ~/.kube/config")
	flags.StringVar(&f.context, "context", "", "the kubeconfig's context")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the namespace, in the place of the context's")
	f.format = choiceFlag(command, "output", "o", "the format", "text", "json")
	f.addCompletion(command)
	return f
}

// addFilters adds the flags that select many objects.
func (f *clusterFlags) addFilters(command *cobra.Command, storeUsage string) {
	flags := command.Flags()
	flags.BoolVarP(&f.all, "all-namespaces", "A", false, "look in every namespace")
	flags.StringVarP(&f.selector, "selector", "l", "", "only those with these labels, such as app=shop")
	flags.StringVar(&f.store, "store", "", storeUsage)
	cobra.CheckErr(errors.Join(
		command.RegisterFlagCompletionFunc("selector", cobra.NoFileCompletions),
		command.RegisterFlagCompletionFunc("store", f.completeNames(operate.Stores)),
	))
}

func (f *clusterFlags) config() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
}

// connect gives the namespace too, which is empty for all.
func (f *clusterFlags) connect(command *cobra.Command) (cluster *operate.Cluster, namespace string, _ error) {
	// client-go would log what the command reports.
	command.SetContext(logr.NewContext(command.Context(), logr.Discard()))
	loader := f.config()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured: set --kubeconfig or KUBECONFIG")
	}
	if namespace = f.namespace; err == nil && namespace == "" {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", err
	}
	config.UserAgent = "inlay-" + command.Name() + "/" + version.Version
	if cluster, err = operate.Connect(config); err != nil {
		return nil, "", err
	}
	cluster.Program = command.Root().DisplayName()
	for _, name := range []string{"kubeconfig", "context"} {
		if value := command.Flag(name).Value.String(); value != "" {
			cluster.Flags = append(cluster.Flags, "--"+name, value)
		}
	}
	if f.all {
		namespace = ""
	}
	return cluster, namespace, nil
}

// open finds mistakes in the arguments before it reads the kubeconfig.
func (f *clusterFlags) open(command *cobra.Command, names []string) (*operate.Cluster, operate.Selection, error) {
	if _, err := f.parse(names, ""); err != nil {
		return nil, operate.Selection{}, err
	}
	cluster, namespace, err := f.connect(command)
	if err != nil {
		return nil, operate.Selection{}, err
	}
	selection, err := f.parse(names, namespace)
	return cluster, selection, err
}

func (f *clusterFlags) parse(names []string, namespace string) (selection operate.Selection, err error) {
	selection.Namespace, selection.Key = namespace, f.key
	switch selection.Labels, err = labels.Parse(f.selector); {
	case err != nil:
		return selection, usagef("--selector: %w", err)
	case f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0:
		return selection, usagef("--namespace: %q is not a namespace's name", f.namespace)
	case len(names) > 0 && f.selector+f.store+f.key != "":
		return selection, usagef("give names or filters, not both")
	case len(names) > 0 && f.all:
		return selection, usagef("a name needs its namespace: use -n in the place of -A")
	}
	if f.store != "" {
		store, err := operate.Stores.Parse(f.store, namespace)
		if err != nil {
			return selection, usagef("--store: %w", err)
		}
		if selection.Store.Name = store.Name; strings.Contains(f.store, "/") {
			selection.Store.Kind = store.Kind
		}
	}
	for _, name := range names {
		ref, err := f.kinds.Parse(name, namespace)
		if err != nil {
			return selection, usageError{err}
		}
		selection.Names = append(selection.Names, ref)
	}
	return selection, nil
}

// find gives the objects that the arguments and filters select.
func (f *clusterFlags) find(command *cobra.Command, names []string) (*operate.Cluster, operate.Selection, []client.Object, error) {
	cluster, selection, err := f.open(command, names)
	if err != nil {
		return nil, selection, nil, err
	}
	objects, notes, err := cluster.Select(command.Context(), selection)
	for _, note := range notes {
		command.PrintErrln("note:", report.Printable(note))
	}
	return cluster, selection, objects, err
}

func (f *clusterFlags) wantsJSON() bool { return f.format.value == "json" }

// scope ends a sentence that says what was not found.
func scope(selection operate.Selection) string {
	if selection.Namespace == "" {
		return "in any namespace"
	}
	return "in the namespace " + selection.Namespace + "; -A looks in all"
}
