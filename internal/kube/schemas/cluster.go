package schemas

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/openapi"

	"inlay.dev/inlay/pkg/template"
)

// ErrNotPublished means that the cluster's OpenAPI lacks a kind. It appears there a moment after its CRD is established, so try again soon.
var ErrNotPublished = errors.New("the API server has not published its schema yet")

const (
	// settleTime is how long after a CRD's change the published schema may still be the old one, also on another API server of the cluster.
	settleTime = time.Minute
	// trustTime is how long a schema is used without a look at the index. It catches what no CRD announces, such as an upgrade.
	trustTime = 10 * time.Minute
)

// Cluster reads schemas from a cluster's OpenAPI v3. It is safe for concurrent use.
type Cluster struct {
	client openapi.ClientWithContext
	now    func() time.Time

	mutex     sync.Mutex
	documents map[schema.GroupVersion]*document
	// changed holds when each group was last forgotten.
	changed map[string]time.Time
}

// document is what is kept of one group version: the kinds that were asked for.
type document struct {
	// turn is a lock that a caller can give up waiting for. It guards the rest.
	turn chan struct{}
	// address holds the hash of the document's content.
	address string
	checked time.Time
	// kinds holds nil for a kind that the document lacks.
	kinds map[string]*node
}

// NewCluster makes a Cluster over a discovery client's OpenAPIV3WithContext, which must not cache.
func NewCluster(client openapi.ClientWithContext) *Cluster {
	return &Cluster{client: client, now: time.Now, documents: map[schema.GroupVersion]*document{}, changed: map[string]time.Time{}}
}

// Forget says that a CRD of the group has changed. Until that has surely been published, every Schema call for the group compares
// the hash in the cluster's index, so an old document that was read in between does not stay.
func (c *Cluster) Forget(group string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.changed[group] = c.now()
}

// Schema describes a whole object of a kind. It is never nil without an error.
func (c *Cluster) Schema(ctx context.Context, kind schema.GroupVersionKind) (template.Schema, error) {
	root, err := c.root(ctx, kind)
	if err == nil && root == nil {
		err = ErrNotPublished
	}
	if err != nil {
		return nil, fmt.Errorf("reading the schema of %s %s: %w", kind.GroupVersion(), kind.Kind, err)
	}
	return root, nil
}

func (c *Cluster) root(ctx context.Context, kind schema.GroupVersionKind) (*node, error) {
	cached, changed := c.document(kind.GroupVersion())
	select {
	case cached.turn <- struct{}{}:
		defer func() { <-cached.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	now := c.now()
	if root := cached.kinds[kind.Kind]; root != nil && cached.checked.After(changed.Add(settleTime)) && now.Sub(cached.checked) < trustTime {
		return root, nil
	}
	index, err := c.client.PathsWithContext(ctx)
	if err != nil {
		return nil, err
	}
	published, found := index[indexKey(kind.GroupVersion())]
	if !found {
		cached.address, cached.kinds = "", nil
		return nil, ErrNotPublished
	}
	if address := published.ServerRelativeURL(); address != cached.address || cached.kinds == nil {
		cached.address, cached.kinds = address, map[string]*node{}
	}
	cached.checked = now
	if _, known := cached.kinds[kind.Kind]; !known {
		root, err := readKind(ctx, published, kind)
		if err != nil {
			return nil, err
		}
		cached.kinds[kind.Kind] = root
	}
	return cached.kinds[kind.Kind], nil
}

func (c *Cluster) document(version schema.GroupVersion) (cached *document, changed time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.documents[version] == nil {
		c.documents[version] = &document{turn: make(chan struct{}, 1)}
	}
	return c.documents[version], c.changed[version.Group]
}

func indexKey(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("api", version.Version)
	}
	return path.Join("apis", version.Group, version.Version)
}

// readKind gives nil if the document lacks the kind.
func readKind(ctx context.Context, published openapi.GroupVersionWithContext, kind schema.GroupVersionKind) (*node, error) {
	data, err := published.SchemaWithContext(ctx, runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	var content struct {
		Components struct {
			Schemas map[string]*definition `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(data, &content); err != nil {
		return nil, err
	}
	for _, source := range content.Components.Schemas {
		for _, served := range source.Kinds {
			if schema.GroupVersionKind(served) == kind {
				return newCompiler(content.Components.Schemas).resource(source), nil
			}
		}
	}
	return nil, nil
}
