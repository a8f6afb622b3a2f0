// Package placeholder makes and recognises the texts that stand for values which are out of an offline command's reach.
package placeholder

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"inlay.dev/inlay/internal/kube/leaves"
)

// Prefix starts every placeholder. It is valid in a key and in a label, and not in base64.
const Prefix = "PLACEHOLDER_"

const digestBytes = 4

var (
	notInWord  = regexp.MustCompile(`\W+`)
	unresolved = regexp.MustCompile(Prefix + `(\w+?)_UNRESOLVED`)
	// Pattern matches a placeholder, also after a substitution has changed its case.
	Pattern = regexp.MustCompile(`(?:` + Prefix + `|` + strings.ToLower(Prefix) + `)\w*`)
)

// For gives the placeholder for the value of this name.
func For(name string) string { return shortened(name, validation.LabelValueMaxLength) }

// Sealed gives the placeholder for an encrypted value. It changes when the ciphertext does.
func Sealed(name, ciphertext string) string {
	digest := sha256.Sum256([]byte(ciphertext))
	return fmt.Sprintf("%s_%x", shortened(name, validation.LabelValueMaxLength-1-2*digestBytes), digest[:digestBytes])
}

// Unresolved gives the placeholder for a variable whose source is missing. Unlike ${name}, it passes for a value.
func Unresolved(name string) string {
	return Prefix + notInWord.ReplaceAllString(name, "_") + "_UNRESOLVED"
}

// AsWritten turns those placeholders back into ${name}.
func AsWritten(text string) string {
	if !strings.Contains(text, Prefix) {
		return text
	}
	return unresolved.ReplaceAllString(text, "$${$1}")
}

func shortened(name string, limit int) string {
	text := Prefix + cmp.Or(strings.Trim(notInWord.ReplaceAllString(name, "_"), "_"), "value")
	return strings.TrimRight(text[:min(len(text), limit)], "_")
}

// Is reports whether text is one placeholder and nothing else.
func Is(text string) bool { return strings.HasPrefix(text, Prefix) && !notInWord.MatchString(text) }

// In reports whether a text, or any text in an unstructured map or list, holds a placeholder.
func In(node any) bool {
	for _, leaf := range leaves.All(node) {
		if text, _ := leaf.(string); strings.Contains(text, Prefix) {
			return true
		}
	}
	return false
}
