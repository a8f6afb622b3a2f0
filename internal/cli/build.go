package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/report"
)

func buildCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "build [NAME]",
		Short: "Print what a cluster gets from a Flux repository, with no cluster",
		Long: `Print the objects of every Kustomization of a Flux repository, or of the one that
NAME or NAMESPACE/NAME names, and then the targets of their ExternalSecrets.

Without keys, and without --fetch, secrets are placeholders. Real ones are masked
unless --show-secrets.`,
		Example: `  inlay build
  inlay build podinfo --root clusters/staging
  inlay build --source OCIRepository/flux-system/platform=../platform`,
		Args: cobra.MaximumNArgs(1),
	}
	flags, filter := addRepositoryFlags(command), addFilterFlags(command)
	format := outputFlag(command)

	command.RunE = func(command *cobra.Command, names []string) error {
		return flags.run(command, func(repository *repo.Repository) error {
			units := repository.Units
			var faults []repo.Finding
			if len(names) > 0 {
				unit, err := repository.Find(names[0])
				if err != nil {
					// It may be among what a failed parent would apply.
					return errors.Join(err, asError(remark(command, units)))
				}
				units, faults = withReleases(unit, units), repository.UpstreamFaults(unit)
			}
			faults = append(faults, remark(command, units)...)
			var objects []*unstructured.Unstructured
			for _, object := range filter.objects(repo.Objects(units)) {
				objects = append(objects, object.Shown)
			}
			return errors.Join(printObjects(command.OutOrStdout(), format, objects, report.NotBuilt(units)...), asError(faults))
		})
	}
	return command
}
