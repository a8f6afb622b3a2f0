package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
)

// replicationFlags are the flags that only the replication controller reads.
type replicationFlags struct {
	tokenSecrets     bool
	sourceNamespaces []string
}

func (f *replicationFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.tokenSecrets, "replicate-token-secrets", false, "copy ServiceAccount and bootstrap tokens too, which are credentials of the cluster")
	flags.StringSliceVar(&f.sourceNamespaces, "replication-source-namespaces", nil, "the only namespaces whose objects are copied (default all)")
}

func addReplication(context.Context, *process) error {
	return errors.New("the replication controller is not built yet")
}
