package stack

import (
	"context"
	"os"

	"inlay.dev/inlay/internal/testenv/fluxtest"
)

// PublishExample does source-controller's part: the files in a folder under examples/ become a GitRepository's new revision.
func (s *Stack) PublishExample(ctx context.Context, namespace, name, folder string) error {
	entries, err := os.ReadDir(Example(folder))
	if err != nil {
		return err
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(Example(folder + "/" + entry.Name()))
		if err != nil {
			return err
		}
		files[entry.Name()] = string(content)
	}
	_, err = s.Artifacts.Publish(ctx, s.Cluster.Client, fluxtest.Source{Kind: "GitRepository", Namespace: namespace, Name: name}, files)
	return err
}
