package apply

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// ObjectError is a failure to apply or delete.
type ObjectError struct {
	Err error
	// Live are the objects in the cluster, whose values the API server may have quoted too. One that does not exist is nil.
	Live []*unstructured.Unstructured
}

func (e ObjectError) Error() string { return e.Err.Error() }

func (e ObjectError) Unwrap() error { return e.Err }
