package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/operate"
)

// completionTimeout keeps a cluster that is down from freezing the shell.
const completionTimeout = 5 * time.Second

func (f *clusterFlags) addCompletion(command *cobra.Command) {
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(f.kinds) == 0 || command.ValidateArgs(append(args, typed)) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		names, directive := f.completeNames(f.kinds)(command, args, typed)
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), directive
	}
	contexts := func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		// A kubeconfig that cannot be read has none.
		config, _ := f.config().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}
	namespaces := f.complete(func(ctx context.Context, cluster *operate.Cluster, _, _ string) (names []string) {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}}
		_ = cluster.List(ctx, list)
		for _, namespace := range list.Items {
			names = append(names, namespace.Name)
		}
		return names
	})
	cobra.CheckErr(errors.Join(command.RegisterFlagCompletionFunc("context", contexts), command.RegisterFlagCompletionFunc("namespace", namespaces)))
}

// completeNames offers the first kind's names or, after a kind and a slash, that kind's.
func (f *clusterFlags) completeNames(kinds operate.Kinds) cobra.CompletionFunc {
	return f.complete(func(ctx context.Context, cluster *operate.Cluster, namespace, typed string) (names []string) {
		kind, prefix := kinds[0], typed[:strings.Index(typed, "/")+1]
		if prefix != "" {
			var known bool
			if kind, known = kinds.Find(strings.TrimSuffix(prefix, "/")); !known {
				return nil
			}
		}
		objects, _ := cluster.ReadAll(ctx, kind, namespace)
		for _, object := range objects {
			names = append(names, prefix+object.GetName())
		}
		return names
	})
}

// complete offers nothing after a failure, for which a prompt has no room.
func (f *clusterFlags) complete(list func(ctx context.Context, cluster *operate.Cluster, namespace, typed string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		cluster, namespace, err := f.connect(command)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		// The client's discovery takes no context, so it cannot be cancelled.
		listed := make(chan []string, 1)
		go func() { listed <- list(command.Context(), cluster, namespace, typed) }()
		select {
		case names := <-listed:
			return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
		case <-time.After(completionTimeout):
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
}
