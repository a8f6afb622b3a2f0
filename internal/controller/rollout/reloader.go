package rollout

import (
	"slices"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/uses"
)

// These are Stakater Reloader's further annotations.
const (
	matchKey    = "reloader.stakater.com/match"
	ignoreKey   = "reloader.stakater.com/ignore"
	strategyKey = "reloader.stakater.com/rollout-strategy"
	periodKey   = "deployment.reloader.stakater.com/pause-period"
	pausedAtKey = "deployment.reloader.stakater.com/paused-at"
)

// subscription is what a workload asks for with Reloader's annotations.
type subscription struct {
	// byKind has the rules for Secrets and for ConfigMaps.
	byKind map[string]uses.ReloaderRules
	// mounted is what auto and search go by.
	mounted uses.Set
	// problems are the annotations that cannot be understood.
	problems []string
}

func subscriptionOf(w workload) subscription {
	s := subscription{byKind: map[string]uses.ReloaderRules{}}
	for _, kind := range kube.KeyValueKinds {
		rules, problems := uses.ParseReloader(kind, w.Annotations, w.template.Annotations)
		s.byKind[kind], s.problems = rules, append(s.problems, problems...)
	}
	if s.isActive() {
		s.mounted = uses.Mounted(&w.template.Spec)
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

// isActive reports whether any object could be asked for.
func (s subscription) isActive() bool {
	for _, r := range s.byKind {
		if r.IsActive() {
			return true
		}
	}
	return false
}

// forbids reports the two rules that come before all others.
func (s subscription) forbids(o object) bool {
	return o.GetAnnotations()[ignoreKey] == "true" || s.byKind[o.kind].Excluded.Has(o.GetName())
}

func (s subscription) asksFor(o object) bool {
	r := s.byKind[o.kind]
	found := r.Auto || r.Search && o.GetAnnotations()[matchKey] == "true"
	// A pattern could match a stored state, and to record that one would change it again, without end.
	return (r.Names(o.GetName()) || found && s.mounted.Has(o.kind, o.GetName())) && !s.forbids(o) && o.GetLabels()[namespaceLabel] == ""
}
