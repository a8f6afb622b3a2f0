package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"inlay.dev/inlay/internal/offline/repo"
)

func writeTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = cmp.Or(Printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// Releases is the outcome of inlay get helmreleases.
type Releases []repo.Release

type releaseEntry struct {
	identity
	State   repo.State `json:"state"`
	Reason  string     `json:"reason,omitempty"`
	Objects int        `json:"objects"`
	Chart   string     `json:"chart"`
	Version string     `json:"version"`
	Source  string     `json:"source"`
	Release string     `json:"release"`
	Parent  string     `json:"parent"`
}

func (releases Releases) entries() []releaseEntry {
	entries := make([]releaseEntry, len(releases))
	for i, release := range releases {
		entries[i] = releaseEntry{
			identity: identity(release.Definition.ID()), State: "unrendered", Chart: release.Chart, Version: release.Version,
			Source: release.Source, Release: release.Name, Parent: name(release.Definition.Owner),
		}
		if unit := release.Unit; unit != nil {
			entries[i].State, entries[i].Reason, entries[i].Objects = unit.State, unit.Reason, len(unit.Objects)
		}
	}
	return entries
}

// Table writes a row for each.
func (releases Releases) Table(out io.Writer) error {
	rows := [][]string{{"NAME", "STATE", "OBJECTS", "CHART", "VERSION", "SOURCE", "RELEASE", "PARENT"}}
	for _, e := range releases.entries() {
		rows = append(rows, []string{repo.ID(e.identity).Path(), string(e.State), fmt.Sprint(e.Objects), e.Chart, e.Version, e.Source, e.Release, e.Parent})
	}
	return writeTable(out, rows)
}

// JSON writes an array.
func (releases Releases) JSON(out io.Writer) error { return WriteJSON(out, releases.entries()) }

// Images is the outcome of inlay get images: the objects to look in.
type Images []*repo.Object

type imageEntry struct {
	Image  string     `json:"image"`
	UsedBy []identity `json:"usedBy"`
}

func (objects Images) entries() []imageEntry {
	users, entries := map[string][]identity{}, []imageEntry{}
	for _, object := range objects {
		id := object.ID()
		for _, image := range repo.Images(id, object.Shown.Object) {
			if text := fmt.Sprint(image); !slices.Contains(users[text], identity(id)) {
				users[text] = append(users[text], identity(id))
			}
		}
	}
	for _, image := range slices.Sorted(maps.Keys(users)) {
		entries = append(entries, imageEntry{image, users[image]})
	}
	return entries
}

// Table writes a row for each image.
func (objects Images) Table(out io.Writer) error {
	rows := [][]string{{"IMAGE", "USED BY"}}
	for _, entry := range objects.entries() {
		users := repo.ID(entry.UsedBy[0]).String()
		if more := len(entry.UsedBy) - 1; more > 0 {
			users += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, []string{entry.Image, users})
	}
	return writeTable(out, rows)
}

// JSON writes an array.
func (objects Images) JSON(out io.Writer) error { return WriteJSON(out, objects.entries()) }
