package trace

import (
	"path"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/operate"
)

// follow gives an ExternalSecret, a PushSecret or a store, with all that it feeds.
func (t *tracer) follow(link string, object client.Object) *Node {
	node := t.judge(link, object)
	if !t.isFirst(node) {
		return node
	}
	switch object := object.(type) {
	case *v1.ExternalSecret:
		if object.Spec.Target.Creation() != v1.CreationNone {
			target := t.content("writes", object.Namespace, object.TargetReference())
			// A suspension is no broken link, so nothing further up says why the target is missing.
			if target.State == operate.Missing && node.State == operate.Suspended {
				target.Remedy = "nothing writes it until the suspension ends"
			}
			node.Children = []*Node{target}
		}
	case *pushv1.PushSecret:
		for _, key := range operate.PushedKeys(object) {
			node.Children = append(node.Children, t.pushed(key, object.Namespace))
		}
	case v1.Store:
		for _, kind := range operate.Syncing {
			for _, user := range t.list(kind, object.GetNamespace()) {
				if slices.Contains(operate.StoresOf(user), object.Reference()) {
					node.Children = append(node.Children, t.follow("used by", user))
				}
			}
		}
	}
	return node
}

func (t *tracer) isFirst(node *Node) bool {
	ref := v1.ObjectReference(node.Object)
	if t.followed[ref] {
		node.Detail = "repeated"
		return false
	}
	t.followed[ref] = true
	return true
}

// content gives a target or a copy, with its copies and users.
func (t *tracer) content(link, namespace string, target v1.TargetReference) *Node {
	ref := v1.ObjectReference{Kind: target.Kind, Namespace: namespace, Name: target.Name}
	node, kind := &Node{Link: link, Object: operate.Object(ref)}, metadataOf(target.APIVersion, target.Kind)
	var object client.Object
	if object, node.State = t.get(kind, namespace, target.Name); !target.IsSecret() && !target.IsConfigMap() || !t.isFirst(node) {
		return node
	}
	for _, copied := range t.copiesOf(kind)[namespace+"/"+target.Name] {
		node.Children = append(node.Children, t.content("copied to", copied.GetNamespace(), target))
	}
	node.Children = append(node.Children, t.usersOf(ref, object)...)
	return node
}

// copiesOf lists the copies of a kind by their source's namespace and name.
func (t *tracer) copiesOf(kind operate.Kind) map[string][]client.Object {
	if t.copies[kind.Name] == nil {
		bySource := map[string][]client.Object{}
		for _, object := range t.list(kind, "") {
			// One that was saved under another name is no copy.
			if source := object.GetAnnotations()[kube.AnnotationReplicaOf]; path.Base(source) == object.GetName() && path.Dir(source) != object.GetNamespace() {
				bySource[source] = append(bySource[source], object)
			}
		}
		t.copies[kind.Name] = bySource
	}
	return t.copies[kind.Name]
}

// pushed gives a key that a PushSecret writes, with its readers through any store that points to the same place.
func (t *tracer) pushed(key operate.RemoteKey, namespace string) *Node {
	node := &Node{Link: "writes", Object: operate.Object{Kind: KeyKind, Name: key.Key}, Detail: "in " + key.Store.String()}
	provider := t.provider(key.Store)
	location := provider.Location()
	isSamePlace := func(store v1.ObjectReference) bool {
		return store == key.Store || provider.Name() != "" && slices.Equal(t.provider(store).Location(), location)
	}
	readers := t.list(operate.ExternalSecrets, "")
	if readers == nil {
		readers = t.list(operate.ExternalSecrets, namespace)
	}
	for _, es := range readers {
		t.eachRead(es.(*v1.ExternalSecret), key.Key, isSamePlace, func(_ v1.ObjectReference, reader *Node) { node.Children = append(node.Children, reader) })
	}
	return node
}
