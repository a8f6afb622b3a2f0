package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"inlay.dev/inlay/internal/offline/repo"
)

// Units is the outcome of inlay get.
type Units []*repo.Unit

func name(unit *repo.Unit) string {
	switch {
	case unit == nil:
		return ""
	case unit.ID.Kind != "Kustomization" || unit.ID.Cluster != "":
		return unit.ID.String()
	}
	return unit.ID.Path()
}

func dependencies(unit *repo.Unit) []string {
	names := []string{}
	for _, id := range unit.DependsOn {
		names = append(names, id.Path())
	}
	return names
}

func state(unit *repo.Unit) string {
	if unit.Suspended {
		return string(unit.State) + ",suspended"
	}
	return string(unit.State)
}

// Table writes a row for each Kustomization, and then one for each variable.
func (units Units) Table(out io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = cmp.Or(Printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("NAME", "STATE", "OBJECTS", "PARENT", "SOURCE", "PATH", "DEPENDS ON")
	for _, unit := range units {
		row(name(unit), state(unit), fmt.Sprint(len(unit.Objects)), name(unit.Parent), unit.Source, unit.Path, strings.Join(dependencies(unit), ","))
	}
	started := false
	for _, unit := range units {
		for _, variable := range unit.Variables {
			if !started {
				fmt.Fprintln(table)
				row("NAME", "VARIABLE", "FROM")
				started = true
			}
			row(name(unit), variable.Name, variable.From)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return write(out, &text)
}

// Tree writes each Kustomization below its parent.
func (units Units) Tree(out io.Writer) error {
	var text strings.Builder
	children, listed := map[*repo.Unit][]*repo.Unit{}, map[*repo.Unit]bool{}
	var tops []*repo.Unit
	for _, unit := range units {
		if listed[unit] = true; listed[unit.Parent] {
			children[unit.Parent] = append(children[unit.Parent], unit)
		} else {
			tops = append(tops, unit)
		}
	}
	var branch func(unit *repo.Unit, first, rest string)
	branch = func(unit *repo.Unit, first, rest string) {
		facts := strings.TrimPrefix(fmt.Sprintf("%s, %s, %s", unit.Path, state(unit), Count(len(unit.Objects), "object")), ", ")
		fmt.Fprintf(&text, "%s%s (%s)\n", first, Printable(name(unit)), Printable(facts))
		detail := rest + "    "
		if len(children[unit]) > 0 {
			detail = rest + "│   "
		}
		if len(unit.DependsOn) > 0 {
			fmt.Fprintf(&text, "%sdepends on %s\n", detail, Printable(strings.Join(dependencies(unit), ", ")))
		}
		for _, variable := range unit.Variables {
			fmt.Fprintf(&text, "%s${%s} from %s\n", detail, Printable(variable.Name), Printable(variable.From))
		}
		for i, child := range children[unit] {
			if i+1 < len(children[unit]) {
				branch(child, rest+"├── ", rest+"│   ")
			} else {
				branch(child, rest+"└── ", rest+"    ")
			}
		}
	}
	for _, unit := range tops {
		branch(unit, "", "")
	}
	return write(out, &text)
}

type unitEntry struct {
	identity
	Parent    string          `json:"parent,omitempty"`
	Source    string          `json:"source,omitempty"`
	Path      string          `json:"path,omitempty"`
	DependsOn []string        `json:"dependsOn"`
	Variables []repo.Variable `json:"variables"`
	State     repo.State      `json:"state"`
	Reason    string          `json:"reason,omitempty"`
	Suspended bool            `json:"suspended,omitempty"`
	Objects   int             `json:"objects"`
}

type identity struct {
	Cluster   string `json:"cluster,omitempty"`
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// JSON writes an array.
func (units Units) JSON(out io.Writer) error {
	entries := make([]unitEntry, len(units))
	for i, unit := range units {
		entries[i] = unitEntry{
			identity: identity(unit.ID), Parent: name(unit.Parent), Source: unit.Source, Path: unit.Path, DependsOn: dependencies(unit),
			Variables: append([]repo.Variable{}, unit.Variables...), State: unit.State, Reason: unit.Reason, Suspended: unit.Suspended, Objects: len(unit.Objects),
		}
	}
	return WriteJSON(out, entries)
}
