package targets

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/agnivade/levenshtein"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/leaves"
)

const (
	// A key within maxTypos edits of an entry in template.formats is taken for the one that it means.
	maxTypos = 2
	// maxCompared bounds the work on long keys. No key of a Secret is longer.
	maxCompared = 253
)

// checkFormats finds the entries of template.formats that name no key. It fails for a typo, which would leave a document
// unprotected, and gives a warning for each of the others, since keys may depend on values.
func (r *rendering) checkFormats(target map[string]any) (warnings []string, err error) {
	if r.spec == nil || len(r.spec.Formats) == 0 || r.spec.Interpolation == v1.InterpolationText {
		return nil, nil
	}
	unmatched := maps.Clone(r.spec.Formats)
	for key := range r.filledKeys {
		delete(unmatched, key)
	}
	for steps := range leaves.All(target) {
		for _, key := range steps {
			delete(unmatched, key)
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(unmatched))[:min(len(unmatched), maxNames)] {
		finding := fmt.Sprintf("%s.formats[%q]: no key of this name is rendered", templatePath, entry)
		if near := r.nearKey(entry); near != "" && !r.spellsKey(entry) {
			return nil, fmt.Errorf("%s; did you mean %q?", finding, near)
		}
		warnings = append(warnings, finding+", so the entry has no effect")
	}
	return warnings, nil
}

// nearKey offers only a key that has no entry of its own, and that cannot have come from a value.
func (r *rendering) nearKey(entry string) (nearest string) {
	least := min(maxTypos+1, len(entry))
	for _, key := range slices.Sorted(maps.Keys(r.filledKeys)) {
		if r.spec.Formats[key] != "" || max(len(key), len(entry)) > maxCompared {
			continue
		}
		if distance := levenshtein.ComputeDistance(entry, key); distance < least && (r.filledKeys[key] || r.spellsKey(key)) {
			nearest, least = key, distance
		}
	}
	return nearest
}

// spellsKey reports whether a template has the key in its text, even under a condition that is false. Those in Secrets do not count.
func (r *rendering) spellsKey(key string) bool {
	pattern, err := regexp.Compile(`(?:^|[^\w.-])` + regexp.QuoteMeta(key) + `\\?["']?:`)
	for source, isShown := range r.sources {
		if err == nil && isShown && pattern.MatchString(source) {
			return true
		}
	}
	return false
}
