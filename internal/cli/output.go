package cli

import (
	"bytes"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/repo/report"
)

func outputFlag(command *cobra.Command) *choice {
	return choiceFlag(command, "output", "o", "the format, as documents or as one List", "yaml", "json")
}

// printObjects names what is not built in the output itself, which is often kept without the notes.
func printObjects(out io.Writer, format *choice, objects []*unstructured.Unstructured, notBuilt ...report.Unbuilt) error {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	if format.value == "json" {
		return report.WriteJSON(out, struct {
			APIVersion string           `json:"apiVersion"`
			Kind       string           `json:"kind"`
			Items      []map[string]any `json:"items"`
			NotBuilt   []report.Unbuilt `json:"notBuilt,omitempty"`
		}{"v1", "List", items, notBuilt})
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
	text := bytes.Join(documents, []byte("---\n"))
	for _, unbuilt := range notBuilt {
		text = fmt.Appendf(text, "# %s\n", unbuilt)
	}
	_, err := out.Write(text)
	return err
}
