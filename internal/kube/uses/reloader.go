package uses

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// These are Stakater Reloader's annotations for a workload. Those for one kind of object have a prefix.
const (
	autoKey   = "reloader.stakater.com/auto"
	reloadKey = "reloader.stakater.com/reload"
	searchKey = "reloader.stakater.com/search"
)

// ReloaderRules are what a workload's annotations ask for, about Secrets or about ConfigMaps.
type ReloaderRules struct {
	Excluded     sets.Set[string]
	Search, Auto bool
	// Exempt turns down the restarts that an object's mark asks for.
	Exempt bool
	named  []*regexp.Regexp
}

// ParseReloader takes the annotations of a workload and of its pod template. The problems are the entries that it skips.
func ParseReloader(kind string, own, template map[string]string) (_ ReloaderRules, problems []string) {
	prefix := strings.ToLower(kind)
	typedAuto, typedReload := prefix+"."+autoKey, prefix+"."+reloadKey
	annotations := own
	if !slices.ContainsFunc([]string{autoKey, searchKey, typedAuto, typedReload}, func(key string) bool { _, has := annotations[key]; return has }) {
		annotations = template
	}
	auto, autoErr := strconv.ParseBool(annotations[autoKey])
	typed, _ := strconv.ParseBool(annotations[typedAuto])
	parsed := ReloaderRules{
		Excluded: sets.New(entries(own[prefix+"s.exclude."+reloadKey])...),
		Search:   annotations[searchKey] == "true", Auto: auto || typed, Exempt: autoErr == nil && !auto,
	}
	for i, pattern := range entries(annotations[typedReload]) {
		// With a group around it, a|b would match fewer names than it does for Reloader.
		if expression, err := regexp.Compile("^" + pattern + "$"); err == nil {
			parsed.named = append(parsed.named, expression)
		} else {
			problems = append(problems, fmt.Sprintf("entry %d of %s is not a regular expression, and is skipped", i+1, typedReload))
		}
	}
	return parsed, problems
}

// IsActive reports whether any object could be asked for.
func (r ReloaderRules) IsActive() bool { return r.Auto || r.Search || len(r.named) > 0 }

// Names reports whether the workload asks for an object by its name, whether it uses the object or not.
func (r ReloaderRules) Names(name string) bool {
	return !r.Excluded.Has(name) && slices.ContainsFunc(r.named, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

func entries(list string) (found []string) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			found = append(found, entry)
		}
	}
	return found
}
