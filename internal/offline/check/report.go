package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
)

// Severity says whether a finding stands in the way of the move.
type Severity string

// The severities.
const (
	Blocker Severity = "blocker"
	Warning Severity = "warning"
)

// Topic is what a finding is about.
type Topic string

// The topics.
const (
	TopicProvider      Topic = "provider"
	TopicGenerator     Topic = "generator"
	TopicKind          Topic = "kind"
	TopicField         Topic = "field"
	TopicStore         Topic = "store"
	TopicDependency    Topic = "dependency"
	TopicTarget        Topic = "target"
	TopicTemplate      Topic = "template"
	TopicInterpolation Topic = "interpolation"
	TopicWebhook       Topic = "webhook"
	TopicCRD           Topic = "crd"
	TopicClass         Topic = "class"
	TopicIdentity      Topic = "identity"
	TopicFetch         Topic = "fetch"
	TopicHold          Topic = "hold"
	TopicPush          Topic = "push"
	TopicChange        Topic = "change"
)

// Finding is one thing that would stop working or change. It holds no value.
type Finding struct {
	Severity  Severity `json:"severity"`
	Topic     Topic    `json:"topic"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	// Position is the file and line, and is empty for an object of a cluster.
	Position string `json:"position,omitempty"`
	Message  string `json:"message"`
	// Flag is the controller's flag that would settle the finding.
	Flag string `json:"flag,omitempty"`
}

// Object names what the finding is about.
func (f Finding) Object() string {
	return v1.ObjectReference{Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}.String()
}

// Gap is something that could not be checked, and the objects that it concerns.
type Gap struct {
	Reason  string   `json:"reason"`
	Objects []string `json:"objects"`
}

// Report is the outcome of a check.
type Report struct {
	// Checked counts the objects of External Secrets Operator's API.
	Checked  int       `json:"checked"`
	Blockers int       `json:"blockers"`
	Findings []Finding `json:"findings"`
	Gaps     []Gap     `json:"notChecked"`
}

// problem is a finding that has no object yet.
type problem struct {
	severity      Severity
	topic         Topic
	message, flag string
}

func blocker(topic Topic, format string, args ...any) problem {
	return problem{severity: Blocker, topic: topic, message: fmt.Sprintf(format, args...)}
}

func warning(topic Topic, format string, args ...any) problem {
	return problem{severity: Warning, topic: topic, message: fmt.Sprintf(format, args...)}
}

func (p problem) withFlag(flag string) problem {
	p.flag = flag
	return p
}

func (r *Report) add(object manifests.Object, found problem) {
	r.Findings = append(r.Findings, Finding{
		Severity: found.severity, Topic: found.topic, Message: strings.ReplaceAll(found.message, "\n", "; "), Flag: found.flag,
		Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), Position: object.Position.String(),
	})
}

func (r *Report) skip(object manifests.Object, format string, args ...any) {
	r.Skip(reference(object).String(), fmt.Sprintf(format, args...))
}

// Skip notes that something is not checked.
func (r *Report) Skip(subject, reason string) {
	index := slices.IndexFunc(r.Gaps, func(gap Gap) bool { return gap.Reason == reason })
	if index < 0 {
		index, r.Gaps = len(r.Gaps), append(r.Gaps, Gap{Reason: reason})
	}
	r.Gaps[index].Objects = append(r.Gaps[index].Objects, subject)
}

// Join adds the report on another cluster. What both have is listed once.
func (r *Report) Join(other Report) {
	r.Checked, r.Findings = r.Checked+other.Checked, append(r.Findings, other.Findings...)
	for _, gap := range other.Gaps {
		for _, subject := range gap.Objects {
			r.Skip(subject, gap.Reason)
		}
	}
	r.finish()
}

// finish puts blockers first, and says once what was found for each of several namespaces.
func (r *Report) finish() {
	slices.SortFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Object(), b.Object()), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Position, b.Position))
	})
	r.Findings, r.Blockers = slices.Compact(r.Findings), 0
	for _, finding := range r.Findings {
		if finding.Severity == Blocker {
			r.Blockers++
		}
	}
	for i, gap := range r.Gaps {
		slices.Sort(gap.Objects)
		r.Gaps[i].Objects = slices.Compact(gap.Objects)
	}
}
