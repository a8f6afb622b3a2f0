package operate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// Object names an object in output.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String gives the kind, namespace and name.
func (o Object) String() string { return v1.ObjectReference(o).String() }

// Row is the status of an ExternalSecret or PushSecret.
type Row struct {
	Object
	Stores      []Object  `json:"stores"`
	Target      string    `json:"target"`
	State       State     `json:"state"`
	Message     string    `json:"message,omitempty"`
	LastChange  time.Time `json:"lastChange,omitzero"`
	NextRefresh time.Time `json:"nextRefresh,omitzero"`
}

// Status gives a row for each object, the worst first.
func Status(objects []client.Object, now time.Time) []Row {
	rows := make([]Row, len(objects))
	for i, object := range objects {
		report, row := reportOf(object), &rows[i]
		*row = Row{Object: Object(Reference(object)), Stores: []Object{}}
		if row.State, row.Message = report.state(object, now); row.State != Failed && row.State != Held {
			row.NextRefresh = report.nextRefresh(now).UTC()
		}
		for _, store := range StoresOf(object) {
			row.Stores = append(row.Stores, Object(store))
		}
		switch object := object.(type) {
		case *v1.ExternalSecret:
			if target := object.TargetReference(); object.Spec.Target.Creation() != v1.CreationNone {
				row.Target = target.Kind + "/" + target.Name
			}
			if history := object.Status.History; len(history) > 0 {
				row.LastChange = history[0].Time.UTC()
			}
		case *pushv1.PushSecret:
			if keys := PushedKeys(object); len(keys) == 1 {
				row.Target = keys[0].Key
			} else {
				row.Target = fmt.Sprint(len(keys), " keys")
			}
		}
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(a.State.Compare(b.State), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return rows
}
