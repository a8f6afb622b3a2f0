package schemas

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"inlay.dev/inlay/pkg/template"
)

// UnknownField is the Detail of the fault for a field that the schema does not declare.
const UnknownField = "unknown field"

// Custom is one version of a CRD that was read from a file. It is safe for concurrent use.
type Custom struct {
	// Namespaced is false for a cluster-scoped kind.
	Namespaced bool

	root       *node
	hasStatus  bool
	structural *structural.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// FromCRD compiles one served version of a CRD.
func FromCRD(crd *apiextensionsv1.CustomResourceDefinition, version string) (*Custom, error) {
	var served []string
	for _, candidate := range crd.Spec.Versions {
		switch {
		case !candidate.Served:
		case candidate.Name != version:
			served = append(served, candidate.Name)
		case candidate.Schema == nil || candidate.Schema.OpenAPIV3Schema == nil:
			return nil, fmt.Errorf("version %s of %s has no schema", version, crd.Name)
		default:
			custom := &Custom{
				Namespaced: crd.Spec.Scope != apiextensionsv1.ClusterScoped,
				hasStatus:  candidate.Subresources != nil && candidate.Subresources.Status != nil,
			}
			if err := custom.compile(candidate.Schema.OpenAPIV3Schema); err != nil {
				return nil, fmt.Errorf("the schema of version %s of %s: %w", version, crd.Name, err)
			}
			return custom, nil
		}
	}
	return nil, fmt.Errorf("%s is not served in version %q, only in %s", crd.Name, version, strings.Join(served, ", "))
}

func (c *Custom) compile(source *apiextensionsv1.JSONSchemaProps) error {
	var internal apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source, &internal, nil)
	if err != nil {
		return err
	}
	if c.structural, err = structural.NewStructural(&internal); err != nil {
		return err
	}
	// The validators rely on what the API server demands of a CRD.
	if faults := structural.ValidateStructural(nil, c.structural); len(faults) > 0 {
		return faults[0]
	}
	if c.openAPI, _, err = validation.NewSchemaValidator(&internal); err != nil {
		return err
	}
	c.rules = cel.NewValidator(c.structural, true, celconfig.PerCallLimit)

	// Going through JSON gives files and clusters one compiler, and so the same types.
	encoded, err := json.Marshal(source)
	if err != nil {
		return err
	}
	var types definition
	if err := json.Unmarshal(encoded, &types); err != nil {
		return err
	}
	c.root = newCompiler(nil).resource(&types)
	return nil
}

// DefinedBy gives the group and kind of a CRD, and false for any other object.
func DefinedBy(crd *unstructured.Unstructured) (schema.GroupKind, bool) {
	if crd.GetKind() != "CustomResourceDefinition" || crd.GroupVersionKind().Group != apiextensionsv1.GroupName {
		return schema.GroupKind{}, false
	}
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}, true
}

// TypesIn gives only the types of one version of a CRD, far faster than FromCRD. It is silent if there is no such schema.
func TypesIn(crd *unstructured.Unstructured, version string) template.Schema {
	var content struct {
		Versions []struct {
			Name   string `json:"name"`
			Schema struct {
				Root *definition `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	}
	if encoded, err := json.Marshal(crd.Object["spec"]); err != nil || json.Unmarshal(encoded, &content) != nil {
		return nil
	}
	for _, candidate := range content.Versions {
		if candidate.Name == version && candidate.Schema.Root != nil {
			return newCompiler(nil).resource(candidate.Schema.Root).orSilent()
		}
	}
	return nil
}

// Schema describes a whole object of the kind.
func (c *Custom) Schema() template.Schema { return c.root }

// Validate finds what the API server would refuse in a new object, under strict field validation. The faults may quote its values.
func (c *Custom) Validate(ctx context.Context, object map[string]any) field.ErrorList {
	object = runtime.DeepCopyJSON(object)
	if c.hasStatus {
		delete(object, "status")
	}
	faults := c.prune(object)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, c.structural)
	defaulting.Default(object, c.structural)

	faults = slices.Concat(faults,
		validateMetadata(object, c.Namespaced),
		validation.ValidateCustomResource(nil, object, c.openAPI),
		objectmeta.Validate(ctx, nil, object, c.structural, false),
		listtype.ValidateListSetsAndMaps(nil, c.structural, object),
	)
	if slices.ContainsFunc(faults, blocksRules) {
		return faults
	}
	broken, _ := c.rules.Validate(ctx, nil, c.structural, object, nil, celconfig.RuntimeCELCostBudget)
	return append(faults, broken...)
}

func (c *Custom) prune(object map[string]any) (faults field.ErrorList) {
	unknown := pruning.PruneWithOptions(object, c.structural, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	fault, inMetadata := objectmeta.CoerceWithOptions(nil, object, c.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if fault != nil {
		faults = append(faults, fault)
	}
	return append(faults, unknownFields(slices.Concat(unknown, inMetadata))...)
}

func validateMetadata(object map[string]any, namespaced bool) field.ErrorList {
	path := field.NewPath("metadata")
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return field.ErrorList{field.TypeInvalid(path, field.OmitValueType{}, err.Error())}
	}
	if !found {
		metadata = &metav1.ObjectMeta{}
	}
	// The server sets these itself.
	metadata.ManagedFields = nil
	if !namespaced {
		metadata.Namespace = ""
	}
	return append(unknownFields(unknown), apivalidation.ValidateObjectMeta(metadata, namespaced, apivalidation.NameIsDNSSubdomain, path)...)
}

func unknownFields(paths []string) (faults field.ErrorList) {
	for _, path := range paths {
		faults = append(faults, field.Forbidden(field.NewPath(path), UnknownField))
	}
	return faults
}

// blocksRules reports a fault after which CEL rules would only fail for the same cause, or cost too much.
func blocksRules(fault *field.Error) bool {
	return fault.Detail == UnknownField || slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, fault.Type)
}
