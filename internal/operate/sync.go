package operate

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/pipeline"
)

// Sync has the stores read, or pushed to. It runs no generator.
func (c *Cluster) Sync() Request {
	return Request{
		ask: func(object client.Object) (annotations, error) {
			return annotations{v1.AnnotationSync: newValue()}, cmp.Or(c.refuseStopped(object), refusePolicy(object))
		},
		answered: isObserved,
		outcome: func(before, after client.Object) (string, error) {
			report := reportOf(after)
			ready := report.conditions.Ready()
			switch suspension, isSuspended := report.suspension(); {
			case isSuspended:
				return "", fmt.Errorf("not synced: %s", suspension.Message)
			case ready.Status != metav1.ConditionTrue:
				return "", errors.New(ready.Message)
			case report.synced != report.version:
				return "", errors.New("not synced: the controller saw the request, and did not read the stores")
			}
			return "synced" + change(before, after), nil
		},
	}
}

// refuseStopped fails for an object on which the controller does no work.
func (c *Cluster) refuseStopped(object client.Object) error {
	resume := c.Command("resume", Reference(object))
	if _, isSuspended := v1.Suspension(object); isSuspended {
		return fmt.Errorf("it is suspended; first run: %s", resume)
	}
	if revision, isSet := object.GetAnnotations()[v1.AnnotationRollback]; isSet && Reference(object).Kind == v1.ExternalSecretKind {
		return fmt.Errorf("it is rolled back to revision %s; first run: %s", revision, resume)
	}
	if suspension, isSuspended := reportOf(object).suspension(); isSuspended && suspension.Reason == v1.ReasonStoreSuspended {
		return errors.New(suspension.Message)
	}
	return nil
}

func refusePolicy(object client.Object) error {
	es, isExternalSecret := object.(*v1.ExternalSecret)
	if !isExternalSecret {
		return nil
	}
	switch schedule, err := pipeline.ParseSchedule(&es.Spec); {
	case err != nil || schedule.OnChange:
		return err
	case es.Spec.RefreshPolicy == v1.RefreshCreatedOnce:
		return errors.New("its refreshPolicy is CreatedOnce, so it does not read its stores again")
	}
	return errors.New("its refreshInterval is 0, so it does not read its stores again")
}

// change says what happened to an ExternalSecret's target, as the end of a sentence.
func change(before, after client.Object) string {
	es, isExternalSecret := after.(*v1.ExternalSecret)
	if state, message := StateOf(after, time.Now()); state == Missing {
		return ": " + message
	} else if !isExternalSecret || len(es.Status.History) == 0 {
		return ""
	}
	newest := es.Status.History[0]
	switch {
	case before.(*v1.ExternalSecret).Status.History.Find(newest.Number) != nil:
		return ": no change"
	case newest.Keys() == "":
		return fmt.Sprintf(": now revision %d", newest.Number)
	}
	return fmt.Sprintf(": %s (revision %d)", newest.Keys(), newest.Number)
}
