package rollout

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"inlay.dev/inlay/internal/kube"
)

// These are Stakater Reloader's annotations. Those for one kind of object have a prefix.
const (
	autoKey     = "reloader.stakater.com/auto"
	reloadKey   = "reloader.stakater.com/reload"
	searchKey   = "reloader.stakater.com/search"
	matchKey    = "reloader.stakater.com/match"
	ignoreKey   = "reloader.stakater.com/ignore"
	strategyKey = "reloader.stakater.com/rollout-strategy"
	periodKey   = "deployment.reloader.stakater.com/pause-period"
	pausedAtKey = "deployment.reloader.stakater.com/paused-at"
)

// subscription is what a workload asks for with Reloader's annotations.
type subscription struct {
	// byKind has the rules for Secrets and for ConfigMaps.
	byKind map[string]rules
	// mounted is what auto and search go by.
	mounted uses
	// problems are the annotations that cannot be understood.
	problems []string
}

type rules struct {
	excluded     sets.Set[string]
	named        []*regexp.Regexp
	search, auto bool
	// exempt turns down the restarts that an object's mark asks for.
	exempt bool
}

func subscriptionOf(w workload) subscription {
	s := subscription{byKind: map[string]rules{}}
	for _, kind := range kube.KeyValueKinds {
		s.byKind[kind] = s.parse(w, strings.ToLower(kind))
	}
	if s.isActive() {
		s.mounted = usedBy(&w.template.Spec, mountedVolumes(&w.template.Spec))
		if w.obstacle != "" {
			s.problems = append(s.problems, "never restarted: "+w.obstacle)
		}
	}
	if _, valid := pausePeriod(w); !valid {
		s.problems = append(s.problems, periodKey+" must be a duration such as 5m; restarts come with no pause")
	}
	if w.kind == argoKind && !slices.Contains([]string{"", "rollout", "restart"}, w.Annotations[strategyKey]) {
		s.problems = append(s.problems, strategyKey+` must be "rollout" or "restart"; it counts as "rollout"`)
	}
	return s
}

func (s *subscription) parse(w workload, prefix string) rules {
	typedAuto, typedReload := prefix+"."+autoKey, prefix+"."+reloadKey
	annotations := w.Annotations
	if !slices.ContainsFunc([]string{autoKey, searchKey, typedAuto, typedReload}, func(key string) bool { _, has := annotations[key]; return has }) {
		annotations = w.template.Annotations
	}
	auto, autoErr := strconv.ParseBool(annotations[autoKey])
	typed, _ := strconv.ParseBool(annotations[typedAuto])
	parsed := rules{
		excluded: sets.New(entries(w.Annotations[prefix+"s.exclude."+reloadKey])...),
		search:   annotations[searchKey] == "true", auto: auto || typed, exempt: autoErr == nil && !auto,
	}
	for i, pattern := range entries(annotations[typedReload]) {
		// With a group around it, a|b would match fewer names than it does for Reloader.
		if expression, err := regexp.Compile("^" + pattern + "$"); err == nil {
			parsed.named = append(parsed.named, expression)
		} else {
			s.problems = append(s.problems, fmt.Sprintf("entry %d of %s is not a regular expression, and is skipped", i+1, typedReload))
		}
	}
	return parsed
}

func entries(list string) (found []string) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			found = append(found, entry)
		}
	}
	return found
}

// isActive reports whether any object could be asked for.
func (s subscription) isActive() bool {
	for _, r := range s.byKind {
		if r.auto || r.search || len(r.named) > 0 {
			return true
		}
	}
	return false
}

// forbids reports the two rules that come before all others.
func (s subscription) forbids(o object) bool {
	return o.GetAnnotations()[ignoreKey] == "true" || s.byKind[o.kind].excluded.Has(o.GetName())
}

func (s subscription) asksFor(o object) bool {
	r := s.byKind[o.kind]
	named := slices.ContainsFunc(r.named, func(pattern *regexp.Regexp) bool { return pattern.MatchString(o.GetName()) })
	found := r.auto || r.search && o.GetAnnotations()[matchKey] == "true"
	// A pattern could match a stored state, and to record that one would change it again, without end.
	return (named || found && s.mounted.Has(o.id())) && !s.forbids(o) && o.GetLabels()[namespaceLabel] == ""
}
