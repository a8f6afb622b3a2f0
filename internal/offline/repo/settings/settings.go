// Package settings reads .inlay.yaml, in which a repository keeps what every command would otherwise be told by flags.
//
// Whoever writes a pull request can change that file, so no path in it may leave the repository.
package settings

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
)

// FileName is the file's name, at the repository's top.
const FileName = ".inlay.yaml"

// Settings is the file's content. Its zero value stands for no file. Paths are clean, and relative to the repository's top.
type Settings struct {
	// Roots are the folders that clusters sync.
	Roots []string
	// Sources are the folders that stand for Flux sources.
	Sources []Source
	// Existing are the objects that the clusters have from elsewhere.
	Existing []manifests.Object
	// KubernetesVersion is nil if it is not given. Its patch number is 0 if only two are.
	KubernetesVersion *version.Version
	// Checks has later rules winning over earlier ones.
	Checks []Rule
}

// Source maps a Flux source to a folder.
type Source struct {
	Ref      v1.ObjectReference
	Folder   string
	Position manifests.Position
}

// Level says what becomes of a check's findings.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Off     Level = "off"
)

// Rule sets the levels of checks, for the files that Paths match or, with none, for all.
type Rule struct {
	Paths  []string
	Levels map[string]Level
}

// Level gives nothing where no rule applies.
func (s Settings) Level(check, file string) (level Level) {
	for _, rule := range s.Checks {
		if set, found := rule.Levels[check]; found && rule.covers(file) {
			level = set
		}
	}
	return level
}

// covers takes a folder for all that is in it.
func (r Rule) covers(file string) bool {
	return len(r.Paths) == 0 || slices.ContainsFunc(r.Paths, func(pattern string) bool {
		return pattern == "." || doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
	})
}
