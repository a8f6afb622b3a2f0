package kustomization

import (
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
)

// accessDeniedReason is Flux's, for a reference that a lockdown flag forbids.
const accessDeniedReason = "AccessDenied"

// remedy is what can fix a failure, which decides how it is reported and when it is retried.
type remedy int

const (
	// byRetry waits for spec.retryInterval.
	byRetry remedy = iota
	// byBackoff is for faults that pass by themselves, and soon.
	byBackoff
	// bySourceBackoff is byBackoff for a source that cannot be read for now, which is no fault of the Kustomization.
	bySourceBackoff
	// bySource and byDependency are ordinary waits, which a watch ends.
	bySource
	byDependency
	// bySuccessor means that the next reconcile is already queued.
	bySuccessor
	// byEdit needs a change to the spec, or to the controller's flags.
	byEdit
)

// failure is an error with the reason for its Ready condition.
type failure struct {
	error
	reason string
	remedy remedy
}

func (f failure) Unwrap() error { return f.error }

func failed(reason string, err error) error {
	if err == nil {
		return nil
	}
	return failure{err, reason, byRetry}
}

func stalled(reason, format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), reason, byEdit}
}

// classify takes an error with no reason for a request to the controller's own API server that failed.
func classify(err error) failure {
	if known, is := errors.AsType[failure](err); is {
		return failure{err, known.reason, known.remedy}
	}
	return failure{err, meta.ReconciliationFailedReason, byBackoff}
}
