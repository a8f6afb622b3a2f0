package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"runtime"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// outputFormat is how a command prints objects.
type outputFormat string

const (
	outputYAML outputFormat = "yaml"
	outputJSON outputFormat = "json"
)

func outputFlag(flags *pflag.FlagSet) *outputFormat {
	format := outputYAML
	flags.VarP(&format, "output", "o", "yaml for documents, or json for one List")
	return &format
}

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(text string) error {
	if *f = outputFormat(text); *f != outputYAML && *f != outputJSON {
		return errors.New("must be yaml or json")
	}
	return nil
}

func (f *outputFormat) print(out io.Writer, objects []*unstructured.Unstructured) error {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	if *f == outputJSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			APIVersion string           `json:"apiVersion"`
			Kind       string           `json:"kind"`
			Items      []map[string]any `json:"items"`
		}{"v1", "List", items})
	}
	// This encoder quotes what kubectl would read as another type. Going through JSON first would refuse some control characters.
	documents := make([][]byte, len(items))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		group.Go(func() (err error) {
			documents[i], err = yaml.Marshal(item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := out.Write(bytes.Join(documents, []byte("---\n")))
	return err
}
