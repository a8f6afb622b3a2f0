package redact

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// opening matches the phrases that start the API server's messages. They name objects, users and policies, and no content.
var opening = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`[\w.-]* ?"[\w.:-]*" (?:is invalid: |is forbidden: |not found$|already exists$)`,
	`[\w.-]+ is forbidden: `,
	`User "[^"]*" cannot \w+ resource "[^"]*" in API group "[^"]*"(?: in the namespace "[^"]*"| at the cluster scope)?`,
	`Operation cannot be fulfilled on [\w.-]+ "[\w.:-]*": `,
	`the object has been modified; please apply your changes to the latest version and try again`,
	`Internal error occurred: `,
	`failed calling webhook "[\w.-]*": `,
	`admission webhook "[\w.-]*" denied the request:? `,
	`ValidatingAdmissionPolicy '[\w.-]*'(?: with binding '[\w.-]*')? denied request: `,
	`failed to create typed (?:patch|live) object \([^()]*\): `,
	`\w+ in version "\w+" cannot be handled as a \w+: `,
	`exceeded quota: [\w.-]+`,
	`unable to create new content in namespace [\w-]+ because it is being terminated`,
}, "|") + `)`)

var (
	faultKind = regexp.MustCompile(`^(?:Invalid value|Unsupported value|Duplicate value|Required value|Not found|Forbidden|Too long|Too short|Too many|Too few|Internal error)(?:: |$)`)
	// schemaRule matches what an OpenAPI schema alone says about a field.
	schemaRule = regexp.MustCompile(`^(?:should .*|must be of type [\w,-]+)`)
	// applyFault matches a line of server-side apply's type check, without the value that ends it.
	applyFault = regexp.MustCompile(`(?m)^\s*(\..*?): (field not declared in schema|expected [\w ()]+|duplicate entries for key|element \d+: associative list)`)
)

func (r *Redactor) status(raw metav1.Status) metav1.Status {
	clean := metav1.Status{Status: raw.Status, Code: raw.Code, Reason: raw.Reason}
	var causes []string
	total := 0
	if raw.Details != nil {
		clean.Details = &metav1.StatusDetails{
			Group: raw.Details.Group, Kind: raw.Details.Kind, Name: r.mask(r.fetched, raw.Details.Name), RetryAfterSeconds: raw.Details.RetryAfterSeconds,
		}
		// The server lists the faults of a map in any order.
		sorted := slices.SortedFunc(slices.Values(raw.Details.Causes), func(a, b metav1.StatusCause) int {
			return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Message, b.Message))
		})
		sorted = slices.DeleteFunc(sorted, func(cause metav1.StatusCause) bool {
			return len(sorted) > 1 && strings.Contains(cause.Message, "some validation rules were not checked")
		})
		total = len(sorted)
		for _, cause := range sorted[:min(len(sorted), maxCauses)] {
			cause = r.cause(cause)
			clean.Details.Causes = append(clean.Details.Causes, cause)
			causes = append(causes, describe(cause))
		}
	}

	head, rest := cutOpening(raw.Message)
	switch {
	case len(causes) > 0 && strings.HasSuffix(head, " is invalid: "):
		rest = join(causes, total)
	case strings.HasPrefix(head, "failed to create typed ") && applyFault.MatchString(rest):
		rest = r.applyFaults(rest)
	default:
		rest = r.text(rest)
	}
	clean.Message = shorten(r.names.parts.replace(head)+rest, maxLength)
	return clean
}

func cutOpening(message string) (head, rest string) {
	rest = message
	for phrase := opening.FindString(rest); phrase != ""; phrase = opening.FindString(rest) {
		rest = rest[len(phrase):]
	}
	return message[:len(message)-len(rest)], rest
}

func (r *Redactor) cause(raw metav1.StatusCause) metav1.StatusCause {
	kind := faultKind.FindString(raw.Message)
	detail := raw.Message[len(kind):]
	if kind != "" {
		detail = strings.TrimPrefix(detail[valueLength(detail):], ": ")
	}
	rule, fromSchema := strings.CutPrefix(detail, raw.Field+" in body ")
	switch {
	case fromSchema && schemaRule.MatchString(rule):
		detail = schemaRule.FindString(rule)
	case kind == "Unsupported value: " && strings.HasPrefix(detail, "supported values: "):
	default:
		detail = r.text(detail)
	}
	message := shorten(strings.TrimSuffix(kind+detail, ": "), maxLength)
	return metav1.StatusCause{Type: raw.Type, Field: r.mask(r.fetched, raw.Field), Message: message}
}

func (r *Redactor) applyFaults(text string) string {
	matches := applyFault.FindAllStringSubmatch(text, -1)
	slices.SortFunc(matches, slices.Compare)
	var faults []string
	for _, match := range matches[:min(len(matches), maxCauses)] {
		faults = append(faults, r.mask(r.fetched, match[1], quoted)+": "+r.mask(r.fetched, match[2]))
	}
	return join(faults, len(matches))
}

func describe(cause metav1.StatusCause) string {
	if cause.Field == "" || cause.Field == "<nil>" {
		return cause.Message
	}
	return cause.Field + ": " + cause.Message
}

// join lists the first faults of total.
func join(faults []string, total int) string {
	more := total - len(faults)
	text := strings.Join(slices.Compact(faults), "; ")
	if more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}
