package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/controller/replication"
)

// replicationFlags are the flags that only the replication controller reads.
type replicationFlags struct {
	tokenSecrets     bool
	sourceNamespaces []string
}

func (f *replicationFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.tokenSecrets, "replicate-token-secrets", false, "copy ServiceAccount and bootstrap tokens too, which are credentials of the cluster")
	flags.Func("replication-source-namespaces", "the only `namespaces` whose objects are copied, with commas between them (default all)", f.addSourceNamespaces)
}

// addSourceNamespaces refuses an empty list, which an unset variable gives, since no list at all allows every namespace.
func (f *replicationFlags) addSourceNamespaces(list string) error {
	for entry := range strings.SplitSeq(strings.Trim(list, ", "), ",") {
		name := strings.TrimSpace(entry)
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not a namespace's name", name)
		}
		f.sourceNamespaces = append(f.sourceNamespaces, name)
	}
	return nil
}

func addReplication(ctx context.Context, running *process) error {
	flags := running.flags
	if flags.namespace != "" {
		return usageError{errors.New("the replication controller copies between namespaces, and so cannot run with --namespace")}
	}
	return replication.Add(ctx, running.cluster, replication.Options{
		Home:             running.home,
		SourceNamespaces: flags.replication.sourceNamespaces,
		TokenSecrets:     flags.replication.tokenSecrets,
		Concurrent:       flags.concurrent,
		Metrics:          runtimemetrics.Registry,
	})
}
