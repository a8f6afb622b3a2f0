package generator

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"inlay.dev/inlay/internal/offline/repo/tree"
)

var capture = regexp.MustCompile(`\{(\w+)\}`)

// Output is one ExternalArtifact of a generator.
type Output struct {
	Artifact
	// Index is its place in spec.artifacts.
	Index  int
	Labels map[string]string
}

// Outputs lists the ExternalArtifacts. patterned is the source that PathPattern names, if that is set.
func (s Spec) Outputs(patterned *tree.Tree) (outputs []Output, err error) {
	matches := []map[string]string{nil}
	if s.PathPattern != "" {
		if matches, err = matchFolders(s.PathPattern, patterned); err != nil {
			return nil, err
		}
	}
	for _, captured := range matches {
		// Names and labels get a folder's name in lower case, and paths get it as it is.
		lower := map[string]string{}
		for name, value := range captured {
			lower[name] = strings.ToLower(value)
		}
		labels := maps.Clone(lower)
		maps.Copy(labels, s.CommonMetadata.Labels)
		for i, artifact := range s.Artifacts {
			artifact.Name, artifact.Namespace, artifact.Copy = fill(artifact.Name, lower), fill(artifact.Namespace, lower), slices.Clone(artifact.Copy)
			for j, operation := range artifact.Copy {
				filled := &artifact.Copy[j]
				filled.From, filled.To, filled.Exclude = fill(operation.From, captured), fill(operation.To, captured), nil
				for _, exclude := range operation.Exclude {
					filled.Exclude = append(filled.Exclude, fill(exclude, captured))
				}
			}
			outputs = append(outputs, Output{Artifact: artifact, Index: i, Labels: labels})
		}
	}
	return outputs, nil
}

// fill leaves other braces as they are, since a glob has them too.
func fill(text string, captured map[string]string) string {
	return capture.ReplaceAllStringFunc(text, func(use string) string {
		if value, found := captured[strings.Trim(use, "{}")]; found {
			return value
		}
		return use
	})
}

// matchFolders gives what the pattern captures of each folder that it matches.
func matchFolders(pattern string, source *tree.Tree) (matches []map[string]string, err error) {
	pattern, hasAlias := strings.CutPrefix(pattern, "@"+AliasOf(pattern)+"/")
	if !hasAlias || source == nil {
		return nil, errors.New("must be @ALIAS/PATTERN, with the alias of one of spec.sources")
	}
	pattern = strings.TrimSuffix(pattern, "/")
	literals, names := capture.Split(pattern, -1), capture.FindAllStringSubmatch(pattern, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	matcher, err := regexp.Compile("^" + strings.Join(literals, "([^/]+)") + "$")
	if err != nil {
		return nil, errors.New("is malformed")
	}
	folders, err := fs.Glob(source, strings.Repeat("*/", strings.Count(pattern, "/"))+"*")
	for _, folder := range folders {
		values := matcher.FindStringSubmatch(folder)
		if values == nil || !source.IsFolder(folder) {
			continue
		}
		captured := map[string]string{}
		for i, value := range values[1:] {
			if captured[names[i][1]] = value; len(validation.IsValidLabelValue(value)) > 0 {
				return nil, fmt.Errorf("it matches %s, and %q cannot be a label's value", folder, value)
			}
		}
		matches = append(matches, captured)
	}
	return matches, err
}
