package report

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"go.yaml.in/yaml/v2"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
)

// contextLines is how many unchanged lines of a long text stand around a change.
const contextLines = 2

// maxInputs is how many of a gap's changed inputs are named.
const maxInputs = 20

// Diff is the outcome of inlay diff.
type Diff struct {
	Changes []diff.Change
	// Minor are only in version labels and checksums, and are named without their values.
	Minor []diff.Change
	Gaps  []diff.Gap
	// Faults are what did not build, and so was not compared.
	Faults []repo.Finding
	// NotBuilt is what the work tree lacks, whether or not it changes.
	NotBuilt []Unbuilt
	Color    bool
}

func (d Diff) summary() string {
	actions, pruned := map[diff.Action]int{}, 0
	for _, change := range d.Changes {
		if actions[change.Action]++; change.Action == diff.Removed && change.Kept == "" {
			pruned++
		}
	}
	summary := fmt.Sprintf("%d added, %d changed, %d removed", actions[diff.Added], actions[diff.Changed], actions[diff.Removed])
	if len(d.Minor) > 0 {
		summary = Count(len(d.Minor), "object") + " with only other version labels or checksums; otherwise " + summary
	}
	switch {
	case len(d.Changes) == 0 && len(d.Minor) > 0:
	case len(d.Changes) == 0 && len(d.Gaps) > 0:
		return "No changes in what builds, but more may change."
	case len(d.Changes) == 0 && len(d.Faults)+len(d.NotBuilt) > 0:
		return "No changes in what builds."
	case len(d.Changes) == 0:
		return "No changes."
	case actions[diff.Removed] > 0:
		return fmt.Sprintf("%s (%d pruned).", summary, pruned)
	}
	return summary + "."
}

// inTemplates names the minor changes that restart pods, or may take them from a selector.
func (d Diff) inTemplates() (lines []string) {
	for _, change := range d.Minor {
		if slices.ContainsFunc(change.Fields, func(field diff.Field) bool { return !strings.HasPrefix(field.Path, "metadata") }) {
			lines = append(lines, change.ID.String()+": "+strings.Join(pathsOf(change), ", "))
		}
	}
	return lines
}

func pathsOf(change diff.Change) (paths []string) {
	for _, field := range change.Fields {
		paths = append(paths, field.Path)
	}
	return paths
}

// gapLines gives lines with signs, as body does.
func gapLines(gap diff.Gap) (lines []string) {
	if gap.Before != "" {
		lines = append(lines, "- "+Printable(gap.Before))
	}
	if gap.After != "" {
		lines = append(lines, "+ "+Printable(gap.After))
	}
	for i, input := range gap.Changed {
		if i == maxInputs {
			return append(lines, fmt.Sprintf("~ and %d more", len(gap.Changed)-i))
		}
		lines = append(lines, "~ "+Printable(input))
	}
	return lines
}

func title(change diff.Change) string {
	text := change.ID.String()
	if change.Writer != "" {
		text += ", the target of " + change.Writer
	}
	switch {
	case change.Replaces != "":
		return text + ": changed, and replaces " + change.Replaces
	case change.Recreated:
		return text + ": moved from " + change.MovedFrom + ", so Flux may delete it and create it again"
	case change.MovedFrom != "":
		return text + ": moved from " + change.MovedFrom
	case change.Kept != "":
		return text + ": removed, but stays in the cluster, since " + change.Kept
	case change.Action == diff.Removed:
		return text + ": removed and pruned"
	}
	return text + ": " + string(change.Action)
}

// body gives lines that start with a sign or a space, as those of a unified diff do.
func body(change diff.Change) (lines []string) {
	switch change.Action {
	case diff.Added:
		return signed("+ ", asYAML(change.Object))
	case diff.Removed:
		return signed("- ", asYAML(change.Object))
	}
	for _, field := range change.Fields {
		lines = append(lines, "  "+Printable(field.Path)+":")
		before, wasText := field.Before.(string)
		after, isText := field.After.(string)
		switch {
		case field.Action == diff.Added:
			lines = append(lines, signed("+   ", asYAML(field.After))...)
		case field.Action == diff.Removed:
			lines = append(lines, signed("-   ", asYAML(field.Before))...)
		case reflect.DeepEqual(field.Before, field.After):
			lines = append(lines, "!   a secret value changed")
		case wasText && isText && strings.Contains(before, "\n") && strings.Contains(after, "\n"):
			lines = append(lines, changedLines(strings.Split(before, "\n"), strings.Split(after, "\n"))...)
		default:
			lines = append(append(lines, signed("-   ", asYAML(field.Before))...), signed("+   ", asYAML(field.After))...)
		}
	}
	return lines
}

func asYAML(value any) []string {
	// Whatever came from JSON has a YAML form.
	text, _ := yaml.Marshal(value)
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func signed(sign string, lines []string) []string {
	result := make([]string, len(lines))
	for i, line := range lines {
		result[i] = sign + Printable(line)
	}
	return result
}

func changedLines(before, after []string) (lines []string) {
	for i, group := range difflib.NewMatcher(before, after).GetGroupedOpCodes(contextLines) {
		if i > 0 {
			lines = append(lines, "    ...")
		}
		for _, run := range group {
			if run.Tag == 'e' {
				lines = append(lines, signed("    ", before[run.I1:run.I2])...)
			} else {
				lines = append(append(lines, signed("-   ", before[run.I1:run.I2])...), signed("+   ", after[run.J1:run.J2])...)
			}
		}
	}
	return lines
}

const bold = "1"

var (
	signs  = map[diff.Action]string{diff.Added: "+", diff.Changed: "~", diff.Removed: "-"}
	colors = map[byte]string{'+': "32", '-': "31", '~': "33", '!': "33"}
)

// Text writes the changes for a terminal.
func (d Diff) Text(out io.Writer) error {
	var text strings.Builder
	add := func(color, indent, line string) {
		if d.Color && color != "" {
			line = "\x1b[" + color + "m" + line + "\x1b[0m"
		}
		text.WriteString(indent + line + "\n")
	}
	for i, change := range d.Changes {
		if i == 0 || d.Changes[i-1].Owner != change.Owner {
			add(bold, "", Printable(change.Owner))
		}
		sign := signs[change.Action]
		add(bold+";"+colors[sign[0]], "", sign+" "+Printable(title(change)))
		for _, line := range body(change) {
			add(colors[line[0]], "    ", line)
		}
		text.WriteString("\n")
	}
	for _, gap := range d.Gaps {
		add(bold+";"+colors['!'], "", "! "+Printable(gap.Owner)+": more may change, in what is not built here")
		for _, line := range gapLines(gap) {
			add(colors[line[0]], "    ", line)
		}
		text.WriteString("\n")
	}
	for _, line := range d.inTemplates() {
		add("", "", "changed in a template: "+Printable(line))
	}
	for _, unbuilt := range d.NotBuilt {
		add("", "", unbuilt.String())
	}
	add("", "", d.summary())
	return write(out, &text)
}

type changeEntry struct {
	Action diff.Action `json:"action"`
	identity
	Owner     string         `json:"owner"`
	Writer    string         `json:"targetOf,omitempty"`
	Pruned    *bool          `json:"pruned,omitempty"`
	Kept      string         `json:"kept,omitempty"`
	Replaces  string         `json:"replaces,omitempty"`
	MovedFrom string         `json:"movedFrom,omitempty"`
	Recreated bool           `json:"mayBeRecreated,omitempty"`
	Fields    []diff.Field   `json:"fields,omitempty"`
	Object    map[string]any `json:"object,omitempty"`
}

type minorEntry struct {
	identity
	Paths []string `json:"paths"`
}

// JSON writes one object.
func (d Diff) JSON(out io.Writer) error {
	document := struct {
		Changes  []changeEntry `json:"changes"`
		Minor    []minorEntry  `json:"minor,omitempty"`
		Gaps     []diff.Gap    `json:"gaps,omitempty"`
		NotBuilt []Unbuilt     `json:"notBuilt,omitempty"`
		Errors   []string      `json:"errors"`
	}{[]changeEntry{}, nil, d.Gaps, d.NotBuilt, []string{}}
	for _, change := range d.Minor {
		document.Minor = append(document.Minor, minorEntry{identity(change.ID), pathsOf(change)})
	}
	for _, change := range d.Changes {
		entry := changeEntry{
			Action: change.Action, identity: identity(change.ID), Owner: change.Owner, Writer: change.Writer,
			Kept: change.Kept, Fields: change.Fields, Object: change.Object,
			Replaces: change.Replaces, MovedFrom: change.MovedFrom, Recreated: change.Recreated,
		}
		if change.Action == diff.Removed {
			entry.Pruned = new(change.Kept == "")
		}
		document.Changes = append(document.Changes, entry)
	}
	for _, fault := range d.Faults {
		document.Errors = append(document.Errors, fault.String())
	}
	return WriteJSON(out, document)
}
