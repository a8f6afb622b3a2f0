// Package trace follows a value from its store to the workloads that get it. It reads Secrets and targets as metadata only.
package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/secrets/values"
)

// Node is an object, or a store's key, and what is linked to it.
type Node struct {
	// Link is how the node above relates to this one, such as "writes".
	Link string `json:"link,omitempty"`
	operate.Object
	State operate.State `json:"state,omitempty"`
	// Detail is a few words, and Message the cause of the state.
	Detail   string  `json:"detail,omitempty"`
	Message  string  `json:"message,omitempty"`
	Remedy   string  `json:"remedy,omitempty"`
	Children []*Node `json:"children,omitempty"`
}

// KeyKind is the kind of a Node that is a store's key.
const KeyKind = "Key"

// Trace is the answer to a question.
type Trace struct {
	Trees   []*Node    `json:"trees"`
	History v1.History `json:"history,omitempty"`
	// NotRead says what could not be read, and so may be missing.
	NotRead []string `json:"notRead,omitempty"`
}

type tracer struct {
	*reader
	now time.Time
	// followed has the objects whose users are already in the trace, which may have cycles.
	followed map[v1.ObjectReference]bool
	users    map[string]*userIndex
	copies   map[string]map[string][]client.Object
}

func newTracer(ctx context.Context, cluster *operate.Cluster) *tracer {
	return &tracer{newReader(ctx, cluster), time.Now(), map[v1.ObjectReference]bool{}, map[string]*userIndex{}, map[string]map[string][]client.Object{}}
}

// Why gives what an ExternalSecret or PushSecret depends on, and what depends on it.
func Why(ctx context.Context, cluster *operate.Cluster, object client.Object) (Trace, error) {
	t := newTracer(ctx, cluster)
	sources := t.sources(object)
	root := t.follow("", object)
	if root.State == operate.Failed && slices.ContainsFunc(sources, hasRemedy) {
		// The broken link is further up.
		root.Remedy = ""
	}
	root.Children = append(sources, root.Children...)
	trace := Trace{Trees: []*Node{root}, NotRead: t.notes()}
	if es, isExternalSecret := object.(*v1.ExternalSecret); isExternalSecret {
		trace.History = es.Status.History
	}
	return trace, ctx.Err()
}

func hasRemedy(node *Node) bool {
	return node.State.IsBroken() && node.Remedy != "" || slices.ContainsFunc(node.Children, hasRemedy)
}

// Uses gives a tree for each store through which the selection's key is read or pushed.
func Uses(ctx context.Context, cluster *operate.Cluster, selection operate.Selection) (Trace, error) {
	t := newTracer(ctx, cluster)
	all, err := t.tryList(operate.ExternalSecrets, selection.Namespace)
	if err != nil {
		return Trace{}, err
	}
	trace, byStore := Trace{Trees: []*Node{}}, map[v1.ObjectReference]*Node{}
	add := func(store v1.ObjectReference, child *Node) {
		if byStore[store] == nil {
			byStore[store] = t.store("", store)
			trace.Trees = append(trace.Trees, byStore[store])
		}
		byStore[store].Children = append(byStore[store].Children, child)
	}
	isSelected := func(object client.Object) bool { return selection.Labels.Matches(labelsOf(object)) }
	for _, object := range all {
		if isSelected(object) {
			t.eachRead(object.(*v1.ExternalSecret), selection.Key, selection.Store.Matches, add)
		}
	}
	for _, object := range t.list(operate.PushSecrets, selection.Namespace) {
		for _, pushed := range operate.PushedKeys(object.(*pushv1.PushSecret)) {
			if isSelected(object) && selection.Store.Matches(pushed.Store) && values.SameKey(t.provider(pushed.Store), pushed.Key, selection.Key) {
				add(pushed.Store, t.judge("written by", object))
			}
		}
	}
	slices.SortFunc(trace.Trees, func(a, b *Node) int { return cmp.Compare(a.String(), b.String()) })
	trace.NotRead = t.notes()
	return trace, ctx.Err()
}

// eachRead follows an ExternalSecret for each wanted store of which it reads the key.
func (t *tracer) eachRead(es *v1.ExternalSecret, key string, wanted func(v1.ObjectReference) bool, found func(v1.ObjectReference, *Node)) {
	for _, named := range values.StoreRefs(&es.Spec) {
		if store := named.Reference(es.Namespace); wanted(store) {
			switch values.ReadsKey(&es.Spec, named, t.provider(store), key) {
			case values.Matches:
				found(store, t.follow("read by", es))
			case values.MayMatch:
				found(store, t.follow("may be found by", es))
			}
		}
	}
}

// Counts says how many objects of each kind the trees reach, such as "2 Secrets, 1 Deployment".
func (t Trace) Counts() string {
	var kinds []string
	counts, seen := map[string]int{}, map[operate.Object]bool{}
	var visit func(nodes []*Node)
	visit = func(nodes []*Node) {
		for _, node := range nodes {
			if !seen[node.Object] {
				if seen[node.Object] = true; counts[node.Kind] == 0 {
					kinds = append(kinds, node.Kind)
				}
				counts[node.Kind]++
			}
			visit(node.Children)
		}
	}
	for _, tree := range t.Trees {
		visit(tree.Children)
	}
	for i, kind := range kinds {
		if kinds[i] = fmt.Sprint(counts[kind], " ", kind); counts[kind] > 1 {
			kinds[i] += "s"
		}
	}
	return strings.Join(kinds, ", ")
}
