package cli

import (
	"bytes"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/kube/crds"
	"inlay.dev/inlay/internal/offline/manifests"
)

func crdsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "crds",
		Short:   "Print the CRDs of the controllers",
		Example: "  inlay crds | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
	}
	controllers := controllersFlag(command.Flags())
	format := outputFlag(command)
	withDefaults := command.Flags().Bool("with-eso-defaults", false, "add the schema defaults without which External Secrets Operator cannot run beside Inlay")
	command.RunE = func(command *cobra.Command, _ []string) error {
		for _, kind := range controllers.chosen {
			if kind.foreignCRDs != "" {
				command.PrintErrf("note: the CRDs of the %s controller are %s\n", kind.name, kind.foreignCRDs)
			}
		}
		documents, err := crds.Manifests(controllers.crdGroups()...)
		if err != nil {
			return err
		}
		text := bytes.Join(documents, nil)
		if *withDefaults {
			text = crds.WithOperatorDefaults(text)
		}
		objects, faults := manifests.Parse("CRDs", text)
		if len(faults) > 0 {
			return faults[0]
		}
		var definitions []*unstructured.Unstructured
		for _, object := range objects {
			definitions = append(definitions, object.Unstructured)
		}
		return printObjects(command.OutOrStdout(), format, definitions)
	}
	return command
}
