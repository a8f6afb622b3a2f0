package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"inlay.dev/inlay/internal/offline/repo/report"
	"inlay.dev/inlay/internal/operate"
	"inlay.dev/inlay/internal/operate/trace"
)

// The colours of a terminal.
const (
	red    = "31"
	green  = "32"
	yellow = "33"
)

// cell is a text with its colour, if it has one.
type cell struct{ text, colour string }

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

func stateCell(state operate.State) cell {
	switch {
	case state.IsBroken():
		return cell{string(state), red}
	case state.IsFine():
		return cell{string(state), green}
	}
	return cell{string(state), yellow}
}

// printRows aligns columns, which tabwriter cannot do with colours. A row's last cell takes no part, so it may be long.
func printRows(out io.Writer, rows [][]cell) error {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			if row[i].text = report.Printable(row[i].text); i < len(row)-1 {
				widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
			}
		}
	}
	coloured := isTerminal(out) && os.Getenv("NO_COLOR") == ""
	var text strings.Builder
	for _, row := range rows {
		padding := 0
		for i, cell := range row {
			if cell.text != "" {
				text.WriteString(strings.Repeat(" ", padding))
				if padding = 0; coloured && cell.colour != "" {
					text.WriteString("\x1b[" + cell.colour + "m" + cell.text + "\x1b[0m")
				} else {
					text.WriteString(cell.text)
				}
			}
			padding += widths[i] - utf8.RuneCountInString(cell.text) + 2
		}
		text.WriteByte('\n')
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// relative gives "5m ago", "in 5m", or a dash for no time.
func relative(moment time.Time) string {
	switch ahead := time.Until(moment); {
	case moment.IsZero():
		return "-"
	case ahead > 0:
		return "in " + duration.HumanDuration(ahead)
	default:
		return duration.HumanDuration(-ahead) + " ago"
	}
}

// treeRows draws a node after lead, and what is under it after indent.
func treeRows(rows [][]cell, node *trace.Node, lead, indent string) [][]cell {
	state := stateCell(node.State)
	if node.State.IsBroken() && node.Remedy != "" {
		state.text += " ✗"
	}
	rows = append(rows, []cell{{text: lead + strings.TrimSpace(node.Link+" "+node.String())}, state, {text: node.Detail}})
	margin := indent + "   "
	if len(node.Children) > 0 {
		margin = indent + "│  "
	}
	if node.Message != "" {
		rows = append(rows, cells(margin+node.Message))
	}
	if node.Remedy != "" {
		rows = append(rows, []cell{{margin + "→ " + node.Remedy, state.colour}})
	}
	for i, child := range node.Children {
		if i < len(node.Children)-1 {
			rows = treeRows(rows, child, indent+"├─ ", indent+"│  ")
		} else {
			rows = treeRows(rows, child, indent+"└─ ", indent+"   ")
		}
	}
	return rows
}

func printTrees(out io.Writer, trees []*trace.Node) error {
	var rows [][]cell
	for i, tree := range trees {
		if i > 0 {
			rows = append(rows, nil)
		}
		rows = treeRows(rows, tree, "", "")
	}
	return printRows(out, rows)
}

func printNotRead(out io.Writer, found trace.Trace) {
	for _, gap := range found.NotRead {
		_, _ = fmt.Fprintln(out, "note: incomplete:", report.Printable(gap))
	}
}
