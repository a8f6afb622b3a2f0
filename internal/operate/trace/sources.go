package trace

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	generatorsv1 "inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/targets"
)

// sources gives what an ExternalSecret or PushSecret needs: stores with their credentials, generators and templates.
func (t *tracer) sources(object client.Object) (nodes []*Node) {
	namespace, link := object.GetNamespace(), "reads"
	es, isExternalSecret := object.(*v1.ExternalSecret)
	if !isExternalSecret {
		ps := object.(*pushv1.PushSecret)
		es, link = pipeline.AsExternalSecret(ps), "pushes to"
		if source := ps.Spec.Selector.Secret; source != nil && source.Name != "" {
			nodes = append(nodes, t.needed("reads", "v1", v1.ObjectReference{Kind: v1.SecretKind, Namespace: namespace, Name: source.Name}))
		} else if generator := ps.Spec.Selector.GeneratorRef; generator != nil && len(es.Spec.DataFrom) == 0 {
			nodes = append(nodes, t.generator(generator, namespace))
		}
	}
	for _, ref := range operate.StoresOf(object) {
		nodes = append(nodes, t.storeWithCredentials(link, ref, namespace))
	}
	for _, entry := range es.Spec.DataFrom {
		if entry.SourceRef != nil && entry.SourceRef.GeneratorRef != nil {
			nodes = append(nodes, t.generator(entry.SourceRef.GeneratorRef, namespace))
		}
	}
	for _, ref := range targets.TemplateSources(es) {
		nodes = append(nodes, t.needed("renders", "v1", ref))
	}
	return nodes
}

func (t *tracer) generator(named *v1.GeneratorRef, namespace string) *Node {
	if named.Kind == generatorsv1.ClusterGeneratorKind {
		namespace = ""
	}
	return t.needed("runs", cmp.Or(named.APIVersion, generatorsv1.GroupVersion.String()), v1.ObjectReference{Kind: named.Kind, Namespace: namespace, Name: named.Name})
}

func (t *tracer) storeWithCredentials(link string, ref v1.ObjectReference, namespace string) *Node {
	node := t.store(link, ref)
	store, _ := t.get(operate.KindOf(ref.Kind), ref.Namespace, ref.Name)
	if store == nil {
		return node
	}
	needs := stores.Dependencies(store.(v1.Store), namespace)
	for i, need := range needs {
		if !slices.Contains(needs[:i], need) && slices.Contains([]string{v1.SecretKind, v1.ConfigMapKind, v1.ServiceAccountKind}, need.Kind) {
			node.Children = append(node.Children, t.needed("needs", "v1", need))
		}
	}
	if node.State == operate.Failed && slices.ContainsFunc(node.Children, hasRemedy) {
		node.Remedy = ""
	}
	return node
}

// needed is an object that only has to exist.
func (t *tracer) needed(link, apiVersion string, ref v1.ObjectReference) *Node {
	node := &Node{Link: link, Object: operate.Object(ref)}
	if _, node.State = t.get(metadataOf(apiVersion, ref.Kind), ref.Namespace, ref.Name); node.State == operate.Missing {
		node.Remedy = "create this " + ref.Kind + ", or correct its name"
	}
	return node
}

func (t *tracer) store(link string, ref v1.ObjectReference) *Node {
	store, state := t.get(operate.KindOf(ref.Kind), ref.Namespace, ref.Name)
	if store != nil {
		return t.judge(link, store)
	}
	node := &Node{Link: link, Object: operate.Object(ref), State: state}
	if state == operate.Missing {
		node.Remedy = "create this store, or correct its name and kind; the kind is SecretStore unless it is set"
	}
	return node
}

// provider is empty for a store that cannot be read.
func (t *tracer) provider(ref v1.ObjectReference) *v1.Provider {
	if store, _ := t.get(operate.KindOf(ref.Kind), ref.Namespace, ref.Name); store != nil {
		return &store.(v1.Store).StoreSpec().Provider
	}
	return &v1.Provider{}
}

// judge gives the node of an ExternalSecret, a PushSecret or a store, with no children.
func (t *tracer) judge(link string, object client.Object) *Node {
	ref := operate.Reference(object)
	node := &Node{Link: link, Object: operate.Object(ref)}
	node.State, node.Message = operate.StateOf(object, t.now)
	node.Message = operate.WithoutAdvice(node.Message)
	store, isStore := object.(v1.Store)
	if isStore {
		node.Detail = store.StoreSpec().Provider.Name()
	}
	_, isSuspended := v1.Suspension(object)
	_, isRolledBack := object.GetAnnotations()[v1.AnnotationRollback]
	switch state := node.State; {
	case state == operate.Suspended && isSuspended:
		node.Remedy = "when it is safe: " + t.cluster.Command("resume", ref)
	case state == operate.RolledBack:
		node.Remedy = "correct the value in the store, then: " + t.cluster.Command("resume", ref)
	case state == operate.Held:
		node.Remedy = "undo the cause or, to accept the loss: " + t.cluster.Command("confirm", ref)
	case state == operate.Pending || state == operate.Overdue:
		node.Remedy = operate.CheckController
	case state == operate.Failed && isStore:
		node.Remedy = "check the store's address and credentials: " + t.cluster.Kubectl("describe", ref)
	case state == operate.Failed && isRolledBack:
		node.Remedy = "roll back to another revision, or give it up: " + t.cluster.Command("resume", ref)
	case state == operate.Failed:
		node.Remedy = t.remedy(ref, node.Message)
	case state == operate.Missing:
		node.Remedy = "create the target that Merge waits for, or put the secrets back into the store"
	}
	return node
}

// remedies go by the words of a failure. The first that fits counts.
var remedies = [][2]string{
	{"none admits the namespace", "add the namespace to the ClusterSecretStore's conditions"},
	{"--allow-ambient-credentials", "give the store credentials of its own"},
	{"--unsafe-allow-non-secret-targets", "have the controller allow this kind of target"},
	{"--allowed-target-kinds", "have the controller allow this kind of target"},
	{"is its CRD installed?", "install the target's CRD, or correct target.manifest"},
	{"does not take over", "use creationPolicy Merge, or set the annotation " + v1.AnnotationAdopt + "=true"},
	{"is controlled by", "rename the target, or delete its owner with --cascade=orphan"},
	{"the next repair is at", "stop whatever else writes the target"},
	{"is not a valid key", "add a rewrite to that dataFrom entry"},
	{"spec.target.template", "correct the template, or put back the value that it needs"},
}

func (t *tracer) remedy(ref v1.ObjectReference, message string) string {
	for _, remedy := range remedies {
		if strings.Contains(message, remedy[0]) {
			return remedy[1]
		}
	}
	advice := "mend what the message names"
	if strings.Contains(message, "not found in the store") {
		advice = "put the secret into the store or correct the key"
	} else if strings.Contains(message, "denied") {
		advice = "give the store's identity access"
	}
	return advice + ", then: " + t.cluster.Command("sync", ref)
}
