package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// customResources stands in a list of kinds for all that are not built into Kubernetes.
const customResources = "CustomResources"

// DefaultKinds leaves out Roles, Pods and the other built-in kinds, by which a writer could gain rights or run code.
var DefaultKinds = []string{v1.ConfigMapKind, customResources}

var kindPattern = regexp.MustCompile(`^([A-Z][A-Za-z0-9]*|(\*|[A-Z][A-Za-z0-9]*)(\.[a-z0-9][-a-z0-9]*)+)$`)

// Guard decides which kinds may be targets beside Secrets.
type Guard struct {
	AllowNonSecret  bool
	DisableWarnings bool
	// Kinds are written as Kind for the core group, Kind.group, *.group or CustomResources.
	Kinds []string
	// AnyKind stands in for both settings, where the controller's are not known.
	AnyKind bool
}

// Validate refuses a list of kinds with an entry that could match nothing.
func (g Guard) Validate() error {
	for _, kind := range g.Kinds {
		if !kindPattern.MatchString(kind) {
			return fmt.Errorf("%q is not Kind, Kind.group, *.group or %s", kind, customResources)
		}
	}
	return nil
}

// Check refuses a target of a kind that is not allowed.
func (g Guard) Check(target v1.TargetReference) error {
	kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind)
	switch {
	case target.IsSecret():
		return nil
	case kind.Version == "" || kind.GroupVersion().String() != target.APIVersion:
		// Under another spelling a Secret would escape the checks on its type.
		return fmt.Errorf("%q is not an API version such as v1 or example.com/v1", target.APIVersion)
	case g.AnyKind:
	case !g.AllowNonSecret:
		return errors.New("a target that is not a Secret needs the controller flag --unsafe-allow-non-secret-targets")
	case !slices.ContainsFunc(g.Kinds, func(allowed string) bool { return covers(allowed, kind.GroupKind()) }):
		return fmt.Errorf("%s is not among the controller's --allowed-target-kinds (%s)", kind.GroupKind(), strings.Join(g.Kinds, ","))
	}
	return nil
}

func covers(allowed string, kind schema.GroupKind) bool {
	if allowed == customResources {
		// Every CRD's group has a dot, and some end in k8s.io as the built-in ones do.
		return strings.Contains(kind.Group, ".") && !clientgoscheme.Scheme.IsGroupRegistered(kind.Group)
	}
	return allowed == kind.String() || allowed == "*."+kind.Group
}
