package check

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
)

const unknownValues = "a field has a variable, or a value that is not in the files"

var (
	// variable matches what Flux substitutes before a cluster gets the object.
	variable = regexp.MustCompile(`\$\{[A-Za-z_][^}]*\}`)
	// standIn matches what inlay build prints in a value's place.
	standIn = regexp.MustCompile(placeholder.Pattern.String() + `|` + regexp.QuoteMeta(mask.Text))
)

func replaceIn(object manifests.Object, pattern *regexp.Regexp, with string) manifests.Object {
	fields := leaves.Replace(object.Object, func(text string) any { return pattern.ReplaceAllLiteralString(text, with) })
	return manifests.Object{Unstructured: &unstructured.Unstructured{Object: fields.(map[string]any)}, Position: object.Position}
}

// hasVariable reports whether a file's object has one in a key, or in a field whose path matters. In a cluster such text is what it says.
func (in *Input) hasVariable(object manifests.Object, matters func(path []string) bool) bool {
	for path, leaf := range leaves.All(object.Object) {
		if text, _ := leaf.(string); in.cluster == nil && (matters(path) && variable.MatchString(text) || slices.ContainsFunc(path, variable.MatchString)) {
			return true
		}
	}
	return false
}

func anyField([]string) bool { return true }

func inSpec(path []string) bool { return path[0] == "spec" }

// outsideText is false for a template's own text and a rewrite's, which parse whatever a variable's value is.
func outsideText(path []string) bool {
	field := strings.Join(path, ".")
	return !strings.Contains(field, "template.data.") && !strings.HasSuffix(field, ".literal") && !strings.Contains(field, ".rewrite.")
}

func inRemoteKey(path []string) bool {
	return outsideText(path) && (slices.Contains(path, "remoteRef") || slices.Contains(path, "extract") || slices.Contains(path, "find"))
}

// addUnlessUnknown reports a problem, unless a variable may be its cause.
func (c *checker) addUnlessUnknown(owner manifests.Object, found problem) {
	if c.input.hasVariable(owner, outsideText) {
		c.report.skip(owner, unknownValues)
	} else {
		c.report.add(owner, found)
	}
}

// hasStandIns reports whether a value of a Secret or ConfigMap in a file is not the one that a cluster has.
func hasStandIns(object manifests.Object) bool {
	for path, leaf := range leaves.All(object.Object) {
		text, _ := leaf.(string)
		if path[0] != "metadata" && text != "" && (strings.Contains(text, placeholder.Prefix) || strings.Contains(text, mask.Text) || variable.FindString(text) == text) {
			return true
		}
	}
	return false
}
