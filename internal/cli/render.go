package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/render"
)

// renderFlags are the flags of every command that renders ExternalSecrets without a cluster.
type renderFlags struct {
	options          render.Options
	set, valuesFiles []string
}

func addRenderFlags(flags *pflag.FlagSet) *renderFlags {
	f := &renderFlags{}
	flags.BoolVar(&f.options.ShowSecrets, "show-secrets", false, "print values instead of masking them")
	flags.BoolVar(&f.options.Fetch, "fetch", false, "read remote stores, with your own identity where the files hold no credentials")
	flags.StringArrayVar(&f.set, "set", nil, "a value that stands in for a store's, as `KEY=VALUE`; KEY is a remote key, KEY#PROPERTY, or the name that templates use")
	flags.StringArrayVar(&f.valuesFiles, "values", nil, "a YAML or JSON `FILE` that maps such keys to values")
	flags.StringVar(&f.options.Delimiters.Left, "template-left-delimiter", "{{", "what opens an action, in ExternalSecrets that set no delimiters")
	flags.StringVar(&f.options.Delimiters.Right, "template-right-delimiter", "}}", "what closes an action, in ExternalSecrets that set no delimiters")
	return f
}

func (f *renderFlags) load(command *cobra.Command) (render.Options, error) {
	options := f.options
	// The list of hosts guards a cluster's network from its tenants. Here the user runs their own files.
	options.Providers, options.Generators, options.Given = allProviders("*"), allGenerators(), map[string][]byte{}
	for _, path := range f.valuesFiles {
		values, err := manifests.ReadValues(path, command.InOrStdin())
		if err != nil {
			return options, err
		}
		maps.Copy(options.Given, values)
	}
	for i, pair := range f.set {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" {
			// The argument may be a bare secret, so it is not quoted.
			return options, usagef("--set number %d is not KEY=VALUE", i+1)
		}
		options.Given[key] = []byte(value)
	}
	return options, nil
}

func renderCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "render FILE...",
		Short: "Print the targets of the ExternalSecrets in files, with no cluster",
		Long: `Print the targets of the ExternalSecrets in files, folders or standard input (-).

Stores, Secrets, ConfigMaps, Namespaces and CRDs come from the same files. Values
are masked unless --show-secrets. Without --fetch no connection is opened, and
the values of remote stores become placeholders.`,
		Example: `  inlay render app.yaml
  inlay render app.yaml crds/ --set db#password=hunter2 --show-secrets
  kustomize build . | inlay render -`,
	}
	flags := addRenderFlags(command.Flags())
	format := outputFlag(command)
	namespace := command.Flags().StringP("namespace", "n", "default", "the namespace of objects that name none")

	command.RunE = func(command *cobra.Command, paths []string) error {
		switch {
		case len(paths) == 0:
			return usagef("name a file or folder, or - for standard input")
		case len(validation.IsDNS1123Label(*namespace)) > 0:
			return usagef("--namespace: %q is not a namespace's name", *namespace)
		case slices.Contains(paths, manifests.Stdin) && slices.Contains(flags.valuesFiles, manifests.Stdin):
			return usagef("standard input can hold the objects or the values, not both")
		}
		options, err := flags.load(command)
		if err != nil {
			return err
		}
		objects, faults := manifests.Read(paths, command.InOrStdin())
		if len(objects)+len(faults) == 0 {
			return fmt.Errorf("no Kubernetes object in %s", strings.Join(paths, ", "))
		}
		renderer := render.NewRenderer(render.NewFiles(objects, *namespace), options)
		defer renderer.Close()
		return printRendered(command, renderer, format, faults)
	}
	return command
}

func printRendered(command *cobra.Command, renderer *render.Renderer, format *choice, faults []error) error {
	results := renderer.RenderAll(command.Context())
	if len(results)+len(faults) == 0 {
		command.PrintErrln("note: the input holds no ExternalSecret")
	}
	for i, result := range results {
		for _, document := range result.Documents {
			results[i].Notes = append(results[i].Notes, document.Warnings()...)
		}
	}
	printNotes(command, results)
	var rendered []*unstructured.Unstructured
	for _, result := range results {
		if result.Err != nil {
			faults = append(faults, fmt.Errorf("%s: %s", result.Subject(), strings.ReplaceAll(result.Err.Error(), "\n", "; ")))
		} else if result.Target != nil {
			rendered = append(rendered, result.Target)
		}
	}
	if unused := renderer.UnusedKeys(); len(unused) > 0 && len(faults) == 0 {
		command.PrintErrf("note: nothing uses the given keys %q\n", unused)
	}
	return errors.Join(append(faults, printObjects(command.OutOrStdout(), format, rendered))...)
}

// printNotes gives each note once, since what is said of a store or a CRD holds for all of its users.
func printNotes(command *cobra.Command, results []render.Result) {
	counts := map[string]int{}
	for _, result := range results {
		for _, note := range result.Notes {
			counts[note]++
		}
	}
	for _, result := range results {
		for _, note := range result.Notes {
			switch count := counts[note]; {
			case count == 1:
				command.PrintErrf("note: %s: %s\n", result.Subject(), note)
			case count > 1:
				command.PrintErrf("note: %s and %d more: %s\n", result.Subject(), count-1, note)
			}
			delete(counts, note)
		}
	}
}
