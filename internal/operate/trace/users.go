package trace

import (
	"cmp"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/targets"
)

// userIndex has the users of the Secrets and ConfigMaps of a namespace.
type userIndex struct {
	// workloads can name objects by patterns, so each is asked.
	workloads []user
	byObject  map[v1.ObjectReference][]func() *Node
}

type user struct {
	uses func(v1.ObjectReference) bool
	node func() *Node
}

// usersOf takes the metadata of a Secret or ConfigMap too, if that could be read.
func (t *tracer) usersOf(ref v1.ObjectReference, object client.Object) (nodes []*Node) {
	if t.users[ref.Namespace] == nil {
		t.users[ref.Namespace] = t.indexUsers(ref.Namespace)
	}
	for _, workload := range t.users[ref.Namespace].workloads {
		if workload.uses(ref) {
			nodes = append(nodes, workload.node())
		}
	}
	for _, node := range t.users[ref.Namespace].byObject[ref] {
		nodes = append(nodes, node())
	}
	for _, ps := range t.list(operate.PushSecrets, ref.Namespace) {
		if ref.Kind == v1.SecretKind && pushes(ps.(*pushv1.PushSecret), ref.Name, object) {
			nodes = append(nodes, t.follow("pushed by", ps))
		}
	}
	return nodes
}

func pushes(ps *pushv1.PushSecret, name string, secret client.Object) bool {
	source := ps.Spec.Selector.Secret
	switch {
	case source == nil:
		return false
	case source.Name != "":
		return source.Name == name
	case secret == nil:
		return slices.ContainsFunc(ps.Status.Entries, func(entry pushv1.Entry) bool { return entry.Source == name })
	}
	selector, err := metav1.LabelSelectorAsSelector(source.Selector)
	return err == nil && selector.Matches(labelsOf(secret))
}

func (t *tracer) indexUsers(namespace string) *userIndex {
	index := &userIndex{byObject: map[v1.ObjectReference][]func() *Node{}}
	add := func(used []v1.ObjectReference, node func() *Node) {
		for i, ref := range used {
			if !slices.Contains(used[:i], ref) {
				ref.Namespace = cmp.Or(ref.Namespace, namespace)
				index.byObject[ref] = append(index.byObject[ref], node)
			}
		}
	}
	for _, kind := range workloadKinds {
		for _, object := range t.list(kind, namespace) {
			index.workloads = append(index.workloads, t.workloadUser(object))
		}
	}
	for _, object := range t.list(operate.Kustomizations, namespace) {
		kustomization := object.(*kustomizev1.Kustomization)
		add(usedByKustomization(&kustomization.Spec), func() *Node { return t.kustomization(kustomization) })
	}
	for _, object := range t.list(helmReleases, namespace) {
		release := helmReleaseOf(object)
		add(release.Spec.ValuesFrom, func() *Node {
			return t.flux(v1.ObjectReference{Kind: helmReleases.Name, Namespace: namespace, Name: object.GetName()}, release.Spec.Suspend, release.Status.Conditions)
		})
	}
	for _, store := range slices.Concat(t.list(operate.SecretStores, namespace), t.list(operate.ClusterSecretStores, "")) {
		add(stores.Dependencies(store.(v1.Store), namespace), func() *Node { return t.follow("needed by", store) })
	}
	for _, es := range t.list(operate.ExternalSecrets, namespace) {
		add(targets.TemplateSources(es.(*v1.ExternalSecret)), func() *Node { return t.follow("rendered by", es) })
	}
	return index
}
