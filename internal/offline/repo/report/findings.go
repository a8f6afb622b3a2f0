package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strings"

	"inlay.dev/inlay/internal/offline/repo"
)

// Test is the outcome of inlay test.
type Test struct {
	Units    []*repo.Unit
	Findings []repo.Finding
	// Strict makes warnings fail too.
	Strict bool
	// Folder goes before the files' paths, where a program needs them from its own working folder.
	Folder string
	// LeftOut counts what is not tested or not shown, for each reason.
	LeftOut []string
}

func (t Test) fails(finding repo.Finding) bool { return t.Strict || finding.Severity == repo.Error }

// Failures counts the findings that fail the test.
func (t Test) Failures() (failures int) {
	for _, finding := range t.Findings {
		if t.fails(finding) {
			failures++
		}
	}
	return failures
}

func (t Test) summary() string {
	states, severities := map[repo.State]int{}, map[repo.Severity]int{}
	for _, unit := range t.Units {
		states[unit.State]++
	}
	for _, finding := range t.Findings {
		severities[finding.Severity]++
	}
	return fmt.Sprintf("%d built, %d failed, %d skipped: %s, %s", states[repo.Built]+states[repo.Partial], states[repo.Failed], states[repo.Skipped],
		Count(severities[repo.Error], "error"), Count(severities[repo.Warning], "warning"))
}

func (t Test) end(out io.Writer, text *strings.Builder) error {
	for _, unit := range t.Units {
		if unit.Reason != "" {
			fmt.Fprintf(text, "%s: %s: %s\n", unit.State, Printable(unit.ID.String()), Printable(unit.Reason))
		}
	}
	for _, count := range t.LeftOut {
		fmt.Fprintln(text, "left out:", count)
	}
	fmt.Fprintln(text, t.summary())
	return write(out, text)
}

func line(finding repo.Finding) string {
	return Printable(fmt.Sprintf("%s: %s: %s [%s]", finding.Position, finding.Severity, finding.Text(), finding.Check))
}

// Text writes a line for each finding, as compilers do.
func (t Test) Text(out io.Writer) error {
	var text strings.Builder
	for _, finding := range t.Findings {
		fmt.Fprintln(&text, line(finding))
	}
	return t.end(out, &text)
}

var (
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes the workflow commands that annotate a pull request.
func (t Test) GitHub(out io.Writer) error {
	var text strings.Builder
	for _, finding := range t.Findings {
		severity := finding.Severity
		if t.fails(finding) {
			severity = repo.Error
		}
		fmt.Fprintf(&text, "::%s file=%s,line=%d,title=%s::%s\n", severity, githubProperty.Replace(path.Join(t.Folder, finding.Position.File)),
			max(finding.Position.Line, 1), githubProperty.Replace("inlay "+finding.Check), githubData.Replace(Printable(finding.Text())))
	}
	for _, unit := range t.Units {
		if unit.Reason != "" {
			position := unit.Definition.Position("")
			fmt.Fprintf(&text, "::notice file=%s,line=%d,title=inlay %s::%s\n", githubProperty.Replace(path.Join(t.Folder, position.File)),
				max(position.Line, 1), unit.State, githubData.Replace(Printable(unit.ID.String()+": "+unit.Reason)))
		}
	}
	return t.end(out, &text)
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitDetail `xml:"failure"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a case for each finding, and for each Kustomization that has none that fails.
func (t Test) JUnit(out io.Writer) error {
	var suite junitSuite
	failed := map[*repo.Unit]bool{}
	for _, finding := range t.Findings {
		added := junitCase{
			Name: strings.TrimSuffix(finding.Position.String()+": "+finding.Subject, ": "), Class: finding.Check,
			File: finding.Position.File, Line: finding.Position.Line, Output: line(finding),
		}
		if t.fails(finding) {
			added.Failure, added.Output, failed[finding.Unit] = &junitDetail{Printable(finding.Message), line(finding)}, "", true
		}
		suite.Cases = append(suite.Cases, added)
	}
	for _, unit := range t.Units {
		added := junitCase{Name: unit.ID.String(), Class: repo.BuildCheck, Output: unit.Reason}
		if unit.State == repo.Skipped {
			added.Skipped, added.Output = &junitDetail{Message: unit.Reason}, ""
			suite.Skipped++
		}
		if !failed[unit] || unit.Reason != "" {
			suite.Cases = append(suite.Cases, added)
		}
	}
	for _, count := range t.LeftOut {
		suite.Output += "left out: " + count + "\n"
	}
	suite.Name, suite.Tests, suite.Failures = "inlay", len(suite.Cases), t.Failures()
	document, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, document)
	}
	return err
}
