package operate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// Kind is a kind of object that can be read.
type Kind struct {
	// Short is kubectl's shortest name for it.
	Name, Short string
	ClusterWide bool
	New         func() client.Object
	NewList     func() client.ObjectList
}

// Typed describes the kind of a Go type.
func Typed[Object, List any](short string, clusterWide bool) Kind {
	return Kind{
		Name: reflect.TypeFor[Object]().Name(), Short: short, ClusterWide: clusterWide,
		New:     func() client.Object { return any(new(Object)).(client.Object) },
		NewList: func() client.ObjectList { return any(new(List)).(client.ObjectList) },
	}
}

// The kinds that a command can name.
var (
	ExternalSecrets        = Typed[v1.ExternalSecret, v1.ExternalSecretList]("es", false)
	PushSecrets            = Typed[pushv1.PushSecret, pushv1.PushSecretList]("ps", false)
	SecretStores           = Typed[v1.SecretStore, v1.SecretStoreList]("ss", false)
	ClusterSecretStores    = Typed[v1.ClusterSecretStore, v1.ClusterSecretStoreList]("css", true)
	ClusterExternalSecrets = Typed[v1.ClusterExternalSecret, v1.ClusterExternalSecretList]("ces", true)
	ClusterPushSecrets     = Typed[pushv1.ClusterPushSecret, pushv1.ClusterPushSecretList]("clusterpushsecret", true)
	Kustomizations         = Typed[kustomizev1.Kustomization, kustomizev1.KustomizationList]("ks", false)
	StateReconcilers       = Typed[datapiov1.StateReconciler, datapiov1.StateReconcilerList]("strecon", true)
)

// Kinds are those that a command takes. A bare name is of the first.
type Kinds []Kind

// The kinds that have something in common.
var (
	Syncing     = Kinds{ExternalSecrets, PushSecrets}
	Stores      = Kinds{SecretStores, ClusterSecretStores}
	Suspendable = slices.Concat(Syncing, Stores)
	Holding     = Kinds{ExternalSecrets, PushSecrets, ClusterExternalSecrets, ClusterPushSecrets, Kustomizations, StateReconcilers}
	allKinds    = slices.Concat(Holding, Stores)
)

// KindOf takes the name of one of the kinds above.
func KindOf(name string) Kind {
	kind, _ := allKinds.Find(name)
	return kind
}

// Find takes what kubectl does: the singular, the plural or the short name, with or without the group.
func (k Kinds) Find(name string) (Kind, bool) {
	name, _, _ = strings.Cut(name, ".")
	for _, kind := range k {
		if strings.EqualFold(name, kind.Name) || strings.EqualFold(name, kind.Name+"s") || strings.EqualFold(name, kind.Short) {
			return kind, true
		}
	}
	return Kind{}, false
}

// Parse reads NAME or KIND/NAME.
func (k Kinds) Parse(text, namespace string) (v1.ObjectReference, error) {
	kind, name := k[0], text
	if prefix, rest, hasKind := strings.Cut(text, "/"); hasKind {
		var known bool
		if kind, known = k.Find(prefix); !known {
			var shorts []string
			for _, kind := range k {
				shorts = append(shorts, kind.Short)
			}
			return v1.ObjectReference{}, fmt.Errorf("%q: the kind before the slash can be %s; a namespace goes after -n", text, strings.Join(shorts, ", "))
		}
		name = rest
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return v1.ObjectReference{}, fmt.Errorf("%q is not an object's name", name)
	}
	if kind.ClusterWide {
		namespace = ""
	}
	return v1.ObjectReference{Kind: kind.Name, Namespace: namespace, Name: name}, nil
}

func (k Kind) where(namespace string) string {
	switch {
	case k.ClusterWide:
		return ""
	case namespace == "":
		return " in all namespaces"
	}
	return " in " + namespace
}

// Reference identifies an object of a Go type, whose own kind field the client leaves empty.
func Reference(object client.Object) v1.ObjectReference {
	return v1.ObjectReference{Kind: reflect.TypeOf(object).Elem().Name(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// ShortName is an object as a command's argument.
func ShortName(ref v1.ObjectReference) string {
	if ref.Kind == v1.ExternalSecretKind {
		return ref.Name
	}
	return KindOf(ref.Kind).Short + "/" + ref.Name
}
