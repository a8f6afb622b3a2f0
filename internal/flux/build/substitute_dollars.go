package build

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/kube/leaves"
)

// HalvedDollars says what happens to the objects of Result.Halved, and what to do about it.
const HalvedDollars = "substitution turns $$ into $ in a decrypted value; to keep both, set " + optOutMark + ": disabled on the object, and if one is meant, " + modeAnnotation + ": " + textMode

// halvesDecrypted reports whether an object has a decrypted value with a $$ that protects no ${.
// Nothing tells a password that has two from one whose author doubled one for Flux, and no review of the file shows either. So it gets Flux's result, and a warning.
func (s *substituter) halvesDecrypted(object *unstructured.Unstructured) bool {
	for _, leaf := range leaves.All(object.Object) {
		if text, _ := leaf.(string); hasDoubledDollar(text) &&
			slices.ContainsFunc(s.secrets.decrypted, func(value string) bool { return hasDoubledDollar(value) && strings.Contains(text, value) }) {
			return true
		}
	}
	return false
}

func hasDoubledDollar(text string) bool {
	return strings.Contains(strings.ReplaceAll(text, "$${", "{"), "$$")
}
