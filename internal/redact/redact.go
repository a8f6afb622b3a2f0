// Package redact is the boundary for text from others that may quote a value: the API server, its webhooks and policies,
// and the validation library.
//
// Where a message is known to hold a value, that place is dropped whatever it holds. The rest is searched for the values
// at hand, in the forms that programs print them in. Phrases that the API server composes without the object stay whole,
// since a gap in a well-known phrase would itself tell what the value is.
package redact

import (
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	// maxLength is the size of a message in bytes, which is also the limit on an Event's note.
	maxLength = 1024
	// maxCauses bounds the work on an object with thousands of faults.
	maxCauses = 10
)

// Redactor takes values out of errors. Building one costs time, so do it only after a failure.
type Redactor struct {
	// fetched is what to look for in field paths. Their keys often equal some constant elsewhere in the object.
	fetched secrets
	// all adds the objects' leaves, which may be values that a template changed.
	all secrets
	// keys are those of the objects' maps, since a value can become one.
	keys  secrets
	names Names
}

// New makes a Redactor for the fetched values and for objects that hold them: the rendered and the live target.
func New(values map[string][]byte, objects ...map[string]any) *Redactor {
	fetched, all, keys := secrets{}, secrets{}, secrets{}
	for _, value := range values {
		fetched.add(string(value))
	}
	for _, object := range objects {
		visitObject(object, all.add)
		keys.addKeys(object)
	}
	maps.Copy(all, fetched)
	return &Redactor{fetched: fetched, all: all, keys: keys}
}

// WithNames gives a Redactor that leaves these objects' names readable.
func (r *Redactor) WithNames(names Names) *Redactor {
	return &Redactor{fetched: r.fetched, all: r.all, keys: r.keys, names: names}
}

// Finds reports whether text may hold a value, or a piece of one.
func (r *Redactor) Finds(text string) bool {
	return len(r.all) > 0 && strings.Contains(r.mask(r.all, text), gap)
}

// Error gives err with no value in its message. errors.Is and the predicates of apierrors see what they saw in err,
// but nothing leads back to its text.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	result := &redacted{is: func(target error) bool { return errors.Is(err, target) }}
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		clean := r.status(status.Status())
		result.status = &apierrors.StatusError{ErrStatus: clean}
		result.message = r.within(err.Error(), status.Status().Message, clean.Message)
	} else {
		result.message = r.message(err)
	}
	result.message = shorten(result.message, maxLength)
	return result
}

// Text masks the fetched values in a short text that names objects, files and fields, and keeps what it quotes.
func (r *Redactor) Text(text string) string { return r.mask(r.fetched, text) }

func (r *Redactor) message(err error) string {
	if list, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		members := slices.SortedFunc(slices.Values(list.Errors()), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
		var messages []string
		for _, member := range members[:min(len(members), maxCauses)] {
			messages = append(messages, r.message(member))
		}
		return r.within(err.Error(), list.Error(), join(messages, len(members)))
	}
	if fault, ok := errors.AsType[*field.Error](err); ok {
		clean := r.cause(metav1.StatusCause{Field: fault.Field, Message: fault.ErrorBody()})
		return r.within(err.Error(), fault.Error(), describe(clean))
	}
	return r.text(err.Error())
}

// within puts clean in the place of inner. The text around it was added by wrapping, and names objects and fields.
func (r *Redactor) within(whole, inner, clean string) string {
	before, after, found := strings.Cut(whole, inner)
	if !found || inner == "" {
		return r.text(whole)
	}
	return r.mask(r.fetched, before, quoted) + clean + r.text(after)
}

func shorten(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
	}
	return text
}

type redacted struct {
	message string
	status  error
	// is keeps the original out of reach of Unwrap and of printing by reflection.
	is func(error) bool
}

func (e *redacted) Error() string        { return e.message }
func (e *redacted) Unwrap() error        { return e.status }
func (e *redacted) Is(target error) bool { return e.is(target) }
