package repo

import (
	"regexp"
	"strings"

	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/plaintext"
)

var endsInZero = regexp.MustCompile(`\b(?:tag|version): +\d+\.\d*0\s*(?:$|[#,}])`)

// shortenedVersions finds a tag such as 1.10 in a chart's values, which no schema refuses and which arrives as 1.1.
func shortenedVersions(object *Object) (findings []Finding) {
	if !object.is(releaseGroup, "HelmRelease") {
		return nil
	}
	for steps, leaf := range leaves.All(object.Shown.Object) {
		_, isText := leaf.(string)
		last := steps[len(steps)-1]
		if isText || len(steps) < 3 || steps[1] != "values" || last != "tag" && last != "version" {
			continue
		}
		// A version may be that of a file's format, for which 1.0 and 1 are the same.
		finding := object.Finding(Warning, SchemaCheck, strings.Join(steps, ".")+": is a number, and so loses its last zero; quote it")
		if last == "tag" {
			finding.Severity = Error
		}
		if endsInZero.MatchString(object.loader.lineAt(finding.Position)) {
			findings = append(findings, finding)
		}
	}
	return findings
}

func (l *loader) lineAt(position manifests.Position) string {
	if file := l.parsedFile(position.File); file != nil {
		if lines := strings.Split(string(plaintext.Decode(file.content)), "\n"); position.Line > 0 && position.Line <= len(lines) {
			return lines[position.Line-1]
		}
	}
	return ""
}
