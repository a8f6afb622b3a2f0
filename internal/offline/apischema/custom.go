package apischema

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/kube/schemas"
)

type crdVersion struct {
	crd     *unstructured.Unstructured
	version string
}

// compile is slow, and most CRDs are never needed.
func (c *Checker) compile(source *unstructured.Unstructured, version string) (*schemas.Custom, error) {
	once, _ := c.compiled.LoadOrStore(crdVersion{source, version}, sync.OnceValues(func() (*schemas.Custom, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"spec": source.Object["spec"]}, &crd); err != nil {
			return nil, err
		}
		crd.Name = source.GetName()
		return schemas.FromCRD(&crd, version)
	}))
	return once.(func() (*schemas.Custom, error))()
}

func servedVersions(crd *unstructured.Unstructured) (served []string) {
	found, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := found.([]any)
	for _, item := range versions {
		if version, _ := item.(map[string]any); version["served"] == true {
			served = append(served, fmt.Sprint(version["name"]))
		}
	}
	return served
}

// checkCustom gives a version that the CRD does not serve the cause unserved.
func (c *Checker) checkCustom(ctx context.Context, in Input, crd *unstructured.Unstructured, unserved Cause) []Fault {
	kind := in.Object.GroupVersionKind()
	if served := servedVersions(crd); len(served) > 0 && !slices.Contains(served, kind.Version) {
		server := "its CRD"
		if unserved == OldFlux {
			server = fluxRelease
		}
		return []Fault{{unserved, "apiVersion", fmt.Sprintf("%s does not serve %s as %s, only as %s", server, kind.Kind, kind.Version, strings.Join(served, ", "))}}
	}
	custom, err := c.compile(crd, kind.Version)
	if err != nil {
		return []Fault{{Unsure, "kind", "it is not checked, since its CRD cannot be read: " + err.Error()}}
	}
	return in.describe(custom.Validate(ctx, in.Object.Object))
}

var (
	dots      = strings.NewReplacer("[", ".", "]", "", "<nil>", "")
	wrongType = regexp.MustCompile(`^must be of type ([\w,]+): "(string|integer|number|boolean|array|object)"$`)
)

// dotted spells a path with a dot around each step. Validators write a map's key in either way.
func dotted(path string) string { return strings.TrimSuffix("."+dots.Replace(path), ".") + "." }

// describe words the faults of Kubernetes' validators, and leaves out those that a value which is not known may mend.
func (in Input) describe(found field.ErrorList) (faults []Fault) {
	if len(found) == 0 {
		return nil
	}
	var open []string
	for steps, leaf := range leaves.All(in.Object.Object) {
		text, _ := leaf.(string)
		if path := strings.Join(steps, "."); in.isOpen(text) || in.isOpen(path) {
			open = append(open, dotted(path))
		}
	}
	for _, cause := range found {
		fault := Fault{Field: strings.TrimPrefix(cause.Field, "<nil>"), Message: strings.TrimPrefix(cause.Detail, cause.Field+" in body ")}
		switch text, isText := cause.BadValue.(string); {
		case in.isOpen(cause.Field):
			continue
		case cause.Detail == schemas.UnknownField:
			fault.Cause, fault.Message = UnknownField, unknownField
		case cause.Type == field.ErrorTypeRequired && cause.Field == noNamespace.Field:
			fault = noNamespace
		case cause.Type == field.ErrorTypeRequired:
			fault.Cause, fault.Message = Missing, cmp.Or(fault.Message, "is required")
		case strings.HasPrefix(cause.Field, "metadata.") && isText && cause.Type == field.ErrorTypeInvalid:
			// A fault in one label is given for them all.
			if in.isOpen(text) {
				continue
			}
		case slices.ContainsFunc(open, func(leaf string) bool { return strings.HasPrefix(leaf, dotted(cause.Field)) }):
			continue
		case wrongType.MatchString(fault.Message):
			types := wrongType.FindStringSubmatch(fault.Message)
			fault.Message = mismatch(types[2], strings.ReplaceAll(types[1], ",", " or "))
		}
		// The explanation of a name's pattern is longer than it is useful.
		fault.Message, _, _ = strings.Cut(cmp.Or(fault.Message, strings.ToLower(cause.Type.String())), " (e.g. ")
		faults = append(faults, fault)
	}
	return faults
}
