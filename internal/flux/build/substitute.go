package build

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/envsubst/parse"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/paste"
)

const (
	optOutMark = "kustomize.toolkit.fluxcd.io/substitute"

	modeAnnotation      = "inlay.dev/substitution"
	exactMode, textMode = "exact", "text"

	// encryptedName stands for a name that may be a part of a password which only looks like an expression.
	encryptedName = "(a name in an encrypted value)"
)

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

// substituter runs spec.postBuild on the objects of one build.
type substituter struct {
	input   Input
	secrets *secrets
	kinds   *kinds
	enabled bool
	invalid error
	// assume says that a variable which is not set may be among those whose names are unknown.
	assume bool
	// needed says that an object was not exempt.
	needed bool
	notes
}

// notes are about the object at hand.
type notes struct {
	// used and missing are the variables that it names, and unset the missing ones that show in it.
	used, missing, unset map[string]bool
	// assumed are its variables that get a placeholder.
	assumed              map[string]bool
	changed, unprotected []paste.Place
	halved               bool
}

func newNotes() notes {
	return notes{used: map[string]bool{}, missing: map[string]bool{}, unset: map[string]bool{}, assumed: map[string]bool{}}
}

func (n notes) remark(err error) Remark {
	return Remark{Err: err, Unset: slices.Sorted(maps.Keys(n.missing)), Changed: n.changed, Unprotected: n.unprotected, Halved: n.halved}
}

func newSubstituter(input Input, hidden *secrets, objects []*unstructured.Unstructured) *substituter {
	always := input.Kustomization.GetSubstituteStrategy() == kustomizev1.SubstituteStrategyAlways
	s := &substituter{input: input, secrets: hidden, kinds: newKinds(objects, input.Schema), invalid: input.VariablesErr}
	s.assume = input.Preview != nil && input.Preview.Assume != nil
	s.enabled = input.Kustomization.Spec.PostBuild != nil && (always || s.assume || len(input.Variables) > 0 || s.invalid != nil)
	for _, name := range slices.Sorted(maps.Keys(input.Variables)) {
		if s.invalid == nil && !variableName.MatchString(name) {
			s.invalid = fmt.Errorf("spec.postBuild: the variable name %q is invalid: it must match %s", name, variableName)
		}
	}
	return s
}

func (s *substituter) object(object *unstructured.Unstructured) (err error) {
	if metadataEntry(object, "labels", optOutMark) == kustomizev1.DisabledValue || metadataEntry(object, "annotations", optOutMark) == kustomizev1.DisabledValue {
		return nil
	}
	if s.needed = true; !s.enabled {
		return nil
	}
	if s.invalid != nil {
		return s.invalid
	}
	mode := s.mode(object)
	s.halved = mode != textMode && len(s.secrets.decrypted) > 0 && s.halvesDecrypted(object)
	switch mode {
	case "":
		restore := takeByteOrderMarks(object)
		err = s.inText(object, s.pasteFaithfully)
		restore()
	case textMode:
		err = s.inText(object, pastePlainly)
	case exactMode:
		err = s.inScalars(object)
	default:
		err = fmt.Errorf("the annotation %s must be %s or %s", modeAnnotation, exactMode, textMode)
	}
	if s.input.Strict && len(s.missing) > 0 {
		return errors.New("variable not set (strict mode): " + strings.Join(slices.Sorted(maps.Keys(s.missing)), ", "))
	}
	return err
}

// mode is that of the annotation which the object will have in the cluster, or else the Kustomization's own.
func (s *substituter) mode(object *unstructured.Unstructured) string {
	var common string
	if metadata := s.input.Kustomization.Spec.CommonMetadata; metadata != nil {
		common = metadata.Annotations[modeAnnotation]
	}
	return cmp.Or(common, metadataEntry(object, "annotations", modeAnnotation), s.input.Kustomization.Annotations[modeAnnotation])
}

// parse reads the expressions in a text, and notes their variables. The parser's errors quote nothing.
func (s *substituter) parse(text string) (parse.Node, error) {
	tree, err := parse.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("a ${...} expression is malformed: %w; write $${ for a literal ${", err)
	}
	s.noteVariables(tree.Root, true)
	return tree.Root, nil
}

// noteVariables is told whether the node's result reaches the object, which an unused default does not.
func (s *substituter) noteVariables(node parse.Node, shows bool) {
	switch node := node.(type) {
	case *parse.ListNode:
		for _, item := range node.Nodes {
			s.noteVariables(item, shows)
		}
	case *parse.FuncNode:
		value, set := s.input.Variables[node.Param]
		hasDefault := givesDefault(node)
		switch {
		case set:
			s.used[node.Param] = true
			if s.input.Secret != nil && s.input.Secret(node.Param) {
				s.secrets.addVariable(node.Param, value)
			}
		case !hasDefault && s.assume:
			s.assumed[node.Param] = true
		case !hasDefault:
			name := s.printable(node.Param)
			s.missing[name] = true
			if shows {
				s.unset[name] = true
			}
		}
		for _, argument := range node.Args {
			s.noteVariables(argument, shows && (!hasDefault || value == ""))
		}
	}
}

func (s *substituter) value(name string) string {
	if s.assumed[name] {
		return s.input.Preview.Assume(s.printable(name))
	}
	return s.input.Variables[name]
}

func (s *substituter) printable(name string) string {
	for _, value := range s.secrets.decrypted {
		if strings.Contains(value, "${"+name) || strings.Contains(value, "${#"+name) {
			return encryptedName
		}
	}
	return name
}
