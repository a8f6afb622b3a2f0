package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/offline/repo/diff"
)

const (
	// maxMarkdown stays below the 65,536 characters of a comment on GitHub.
	maxMarkdown = 60_000
	// maxTitle bounds a line that names an object or a fault.
	maxTitle = 1000
)

var backticks = regexp.MustCompile("`+")

// fence gives more backticks than text has in a row, so that nothing in it ends the code.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code keeps text from being read as markup, a link or a mention.
func code(text string) string {
	if text = Printable(text); len(text) > maxTitle {
		text = strings.ToValidUTF8(text[:maxTitle], "") + "..."
	}
	if ticks := fence(text, 1); len(ticks) > 1 {
		return ticks + " " + text + " " + ticks
	}
	return "`" + text + "`"
}

// writeList takes at most about a quarter of the comment.
func writeList[T any](text *strings.Builder, heading string, items []T, format func(T) string) {
	end := text.Len() + maxMarkdown/4
	for i, item := range items {
		if i == 0 {
			fmt.Fprintf(text, "\n**%s:**\n\n", heading)
		}
		if text.Len() > end {
			fmt.Fprintf(text, "- and %d more\n", len(items)-i)
			return
		}
		fmt.Fprintf(text, "- %s\n", format(item))
	}
}

// Markdown writes a comment for a pull request. If that would be too long, it names every object first, and gives details as they fit.
func (d Diff) Markdown(out io.Writer) error {
	titles, details := make([]string, len(d.Changes)), make([]string, len(d.Changes))
	var head strings.Builder
	fmt.Fprintf(&head, "### Changes in the cluster\n\n%s\n", d.summary())
	writeList(&head, "What does not build is not compared", d.Faults, func(fault repo.Finding) string { return code(fault.String()) })
	writeList(&head, "More may change, in what is not built here", d.Gaps, func(gap diff.Gap) string {
		text := code(gap.Owner)
		for _, line := range gapLines(gap) {
			text += "\n  - " + code(line)
		}
		return text
	})
	writeList(&head, "Version labels or checksums change in a template", d.inTemplates(), code)
	writeList(&head, "Not built in full", d.NotBuilt, func(unbuilt Unbuilt) string { return code(unbuilt.String()) })

	room, unnamed, brief := maxMarkdown-head.Len(), 0, 0
	for i, change := range d.Changes {
		text := "\n" + code(title(change)) + "\n"
		if i == 0 || d.Changes[i-1].Owner != change.Owner {
			text = "\n#### " + code(change.Owner) + "\n" + text
		}
		if unnamed > 0 || len(text) > room {
			unnamed++
			continue
		}
		titles[i], room = text, room-len(text)
	}
	for i, change := range d.Changes[:len(d.Changes)-unnamed] {
		lines := strings.Join(body(change), "\n")
		text := fmt.Sprintf("\n%[1]sdiff\n%[2]s\n%[1]s\n", fence(lines, len("```")), lines)
		if change.Object != nil {
			text = "\n<details><summary>Manifest</summary>\n" + text + "\n</details>\n"
		}
		if len(text) > room {
			brief++
			continue
		}
		details[i], room = text, room-len(text)
	}

	for i := range d.Changes {
		head.WriteString(titles[i] + details[i])
	}
	if unnamed+brief > 0 {
		fmt.Fprintf(&head, "\nTo fit in a comment, this leaves out the details of %s and the names of %d. `inlay diff` shows all.\n", Count(unnamed+brief, "object"), unnamed)
	}
	return write(out, &head)
}
