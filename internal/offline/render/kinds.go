package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/crds"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/pkg/template"
)

const maxFaultsShown = 10

// compiled holds a function for each kind that compiles its CRD once. Compiling is slow, and most CRDs are never needed.
type compiled struct{ functions sync.Map }

func (c *compiled) get(kind schema.GroupVersionKind, compile func() (*schemas.Custom, error)) (*schemas.Custom, error) {
	once, _ := c.functions.LoadOrStore(kind, sync.OnceValues(compile))
	return once.(func() (*schemas.Custom, error))()
}

// kinds holds the CRDs among the files.
type kinds struct {
	crds     map[schema.GroupKind]manifests.Object
	compiled compiled
}

// add lets a later CRD replace an earlier one, as applying both would.
func (k *kinds) add(crd manifests.Object) {
	kind, _ := schemas.DefinedBy(crd.Unstructured)
	if k.crds == nil {
		k.crds = map[schema.GroupKind]manifests.Object{}
	}
	k.crds[kind] = crd
}

// find gives nil for a kind with no CRD among the files.
func (k *kinds) find(kind schema.GroupVersionKind) (*schemas.Custom, error) {
	object, found := k.crds[kind.GroupKind()]
	if !found {
		return nil, nil
	}
	return k.compiled.get(kind, func() (custom *schemas.Custom, err error) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err = convert(object.Object, &crd); err == nil {
			custom, err = schemas.FromCRD(&crd, kind.Version)
		}
		if err != nil {
			return nil, fmt.Errorf("the CRD at %s: %w", object.Position, err)
		}
		return custom, nil
	})
}

// Schema describes a kind by its CRD, and is nil if that is not among the files.
func (f *Files) Schema(kind schema.GroupVersionKind) (template.Schema, error) {
	custom, err := f.kinds.find(kind)
	if custom == nil {
		return nil, err
	}
	return custom.Schema(), nil
}

var ownKinds compiled

// Prepare does what every rendering would otherwise wait for at first. It can run beside other work.
func Prepare() {
	// Whoever needs the kind gets the error.
	_, _ = ownKind(v1.GroupVersion.WithKind(v1.ExternalSecretKind))
}

func ownKind(kind schema.GroupVersionKind) (*schemas.Custom, error) {
	return ownKinds.get(kind, func() (*schemas.Custom, error) {
		documents, err := crds.Manifests(kind.Group)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			// Parsing every CRD would take longer than the rest of a short run.
			if !bytes.Contains(document, []byte("listKind: "+kind.Kind+"List\n")) {
				continue
			}
			var crd apiextensionsv1.CustomResourceDefinition
			if err := yaml.Unmarshal(document, &crd); err != nil {
				return nil, err
			}
			return schemas.FromCRD(&crd, kind.Version)
		}
		return nil, fmt.Errorf("%s has no kind %s", kind.Group, kind.Kind)
	})
}

// describeFaults leaves out the values, since a store's settings may hold secrets.
func describeFaults(faults field.ErrorList) error {
	if len(faults) == 0 {
		return nil
	}
	var messages []string
	for _, fault := range faults {
		detail := strings.TrimPrefix(fault.Detail, fault.Field+" in body ")
		if fault.Type != field.ErrorTypeForbidden && fault.Type != field.ErrorTypeInvalid && fault.Type != field.ErrorTypeTypeInvalid {
			detail = strings.TrimSuffix(strings.ToLower(fault.Type.String())+": "+detail, ": ")
		}
		messages = append(messages, strings.TrimPrefix(fault.Field+": ", "<nil>: ")+cmp.Or(detail, "invalid"))
	}
	slices.Sort(messages)
	if messages = slices.Compact(messages); len(messages) > maxFaultsShown {
		messages = append(messages[:maxFaultsShown], fmt.Sprintf("and %d more", len(messages)-maxFaultsShown))
	}
	return errors.New(strings.Join(messages, "; "))
}
