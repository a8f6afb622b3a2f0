package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/manifests"
)

// Severity says whether a Finding fails a test.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// The names of the built-in checks.
const (
	BuildCheck          = "build"
	VariablesCheck      = "variables"
	SubstitutionCheck   = "substitution"
	SubstituteFromCheck = "substitute-from"
	TemplateCheck       = "template"
	DependenciesCheck   = "dependencies"
	OwnershipCheck      = "ownership"
	FilesCheck          = "files"
	ReferencesCheck     = "references"
	SchemaCheck         = "schema"
	UntestedCheck       = "untested"
	EncryptionCheck     = "encryption"
)

// CheckNames lists the checks whose level .inlay.yaml can set. Every check belongs here.
var CheckNames = []string{
	BuildCheck, VariablesCheck, SubstitutionCheck, SubstituteFromCheck, TemplateCheck, DependenciesCheck,
	OwnershipCheck, FilesCheck, SourcesCheck, ReferencesCheck, SchemaCheck, stateCheck, UntestedCheck, EncryptionCheck,
}

// Finding is something wrong with a repository. It holds no secret.
type Finding struct {
	Severity Severity
	Check    string
	Position manifests.Position
	// Subject names the object, and is empty for a file as a whole.
	Subject, Message string
	// Unit is nil for a Finding that is about none.
	Unit *Unit

	// cause, if set, is the same for the Findings that are shown as one.
	cause string
	// missing is set if it is about an object that the repository lacks.
	missing ID
}

func (f Finding) String() string { return f.Position.String() + ": " + f.Text() }

// Text is the Finding without its place.
func (f Finding) Text() string { return strings.TrimPrefix(f.Subject+": "+f.Message, ": ") }

// Finding makes one about the object. If message starts with a field's path, such as spec.rules[2], it gets that field's line.
func (o *Object) Finding(severity Severity, check, message string) Finding {
	return o.finding(manifests.Position{}, message).as(severity, check)
}

func (o *Object) finding(position manifests.Position, message string) Finding {
	if position.File == "" {
		position = o.Position(message)
	}
	return Finding{Position: position, Subject: o.ID().String(), Message: message, Unit: o.Owner}
}

func (f Finding) as(severity Severity, check string) Finding {
	f.Severity, f.Check = severity, check
	return f
}

// Check finds faults in what was built.
type Check func(context.Context, *Repository) []Finding

// Test gives the Units' findings, those of the built-in checks and those of further ones, in the order of their places.
func (r *Repository) Test(ctx context.Context, further ...Check) (findings []Finding) {
	for _, unit := range r.Units {
		findings = append(findings, unit.Findings...)
	}
	for _, check := range append([]Check{checkSources, checkDependencies, checkOwnership, checkReleaseNames, checkTargets, checkItems, checkFiles, checkEncryption}, further...) {
		findings = append(findings, check(ctx, r)...)
	}
	slices.SortStableFunc(findings, compareFindings)
	return withoutEchoes(slices.Compact(findings))
}

func compareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line), cmp.Compare(a.Text(), b.Text()))
}
