package apischema

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// assumedMinor is the release of Kubernetes whose removals count where no version is given.
const assumedMinor = 34

var builtIn = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, apiextensionsv1beta1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
})

func (c *Checker) checkBuiltIn(in Input) []Fault {
	kind := in.Object.GroupVersionKind()
	typed, err := builtIn().New(kind)
	if err != nil {
		return []Fault{c.unknownKind(kind)}
	}
	if message := c.unserved(typed); message != "" {
		return []Fault{{Field: "apiVersion", Message: fmt.Sprintf("%s of %s %s%s", kind.Kind, kind.GroupVersion(), message, c.servedAs(kind.Kind))}}
	}
	content := maps.Clone(in.Object.Object)
	// Flux does not send it.
	delete(content, "status")
	faults := in.checkTypes(content, reflect.TypeOf(typed), "")
	if !slices.ContainsFunc(faults, func(fault Fault) bool { return fault.Cause != Unsure }) {
		faults = append(faults, in.checkRules(typed)...)
	}
	if namespaced, _ := openapi.IsNamespaceScoped(yaml.TypeMeta{APIVersion: in.Object.GetAPIVersion(), Kind: kind.Kind}); namespaced && in.Object.GetNamespace() == "" {
		faults = append(faults, noNamespace)
	}
	return faults
}

func (c *Checker) minor() int {
	if c.Version == nil {
		return assumedMinor
	}
	return int(c.Version.Minor())
}

// unserved says why the cluster's release lacks a type, or nothing.
func (c *Checker) unserved(typed any) string {
	if old, ends := typed.(interface{ APILifecycleRemoved() (int, int) }); ends {
		if _, minor := old.APILifecycleRemoved(); minor <= c.minor() {
			return fmt.Sprintf("was removed in Kubernetes 1.%d", minor)
		}
	}
	if recent, starts := typed.(interface{ APILifecycleIntroduced() (int, int) }); starts && c.Version != nil {
		if _, minor := recent.APILifecycleIntroduced(); minor > c.minor() {
			return fmt.Sprintf("needs Kubernetes 1.%d", minor)
		}
	}
	return ""
}

func (c *Checker) unknownKind(kind schema.GroupVersionKind) Fault {
	fault := Fault{Field: "kind", Message: fmt.Sprintf("Kubernetes has no kind %s in %s", kind.Kind, kind.GroupVersion())}
	if hint := c.servedAs(kind.Kind); hint != "" {
		fault.Field, fault.Message = "apiVersion", fault.Message+hint
	}
	// The Go types of some versions that another release serves are gone.
	if strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta") && c.minor() < 26 {
		fault.Cause = Unsure
	}
	return fault
}

func (c *Checker) servedAs(kind string) string {
	var versions []string
	for known, goType := range builtIn().AllKnownTypes() {
		if known.Kind == kind && !strings.ContainsAny(known.Version, "ab_") && c.unserved(reflect.New(goType).Interface()) == "" {
			versions = append(versions, known.GroupVersion().String())
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return "; use " + slices.Max(versions)
}
