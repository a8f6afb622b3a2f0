package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// watchSyncs is watchFor Ready, where none may fail first.
func watchSyncs(b *testing.B, admin client.WithWatch, count int) (await func()) {
	b.Helper()
	return watchFor(b, admin, count, func(es *v1.ExternalSecret) (bool, error) {
		if condition := es.Status.Conditions.Ready(); condition.Status != metav1.ConditionTrue {
			return false, fmt.Errorf("%s: %s", es.Name, condition.Message)
		}
		return true, nil
	})
}

type goal func(*v1.ExternalSecret) (reached bool, err error)

func readyIs(status metav1.ConditionStatus) goal {
	return func(es *v1.ExternalSecret) (bool, error) { return es.Status.Conditions.Ready().Status == status, nil }
}

// watchFor gives a function that waits until count ExternalSecrets have changed since the call, and reached the goal.
func watchFor(b *testing.B, admin client.WithWatch, count int, check goal) (await func()) {
	b.Helper()
	var list v1.ExternalSecretList
	require.NoError(b, admin.List(b.Context(), &list, client.Limit(1)))
	changes, err := admin.Watch(b.Context(), &v1.ExternalSecretList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	require.NoError(b, err)

	outcome := make(chan error, 1)
	go func() {
		defer changes.Stop()
		outcome <- countReached(changes, count, check)
	}()
	return func() { require.NoError(b, <-outcome) }
}

func countReached(changes watch.Interface, count int, check goal) error {
	done := map[string]bool{}
	for change := range changes.ResultChan() {
		es, isExternalSecret := change.Object.(*v1.ExternalSecret)
		if !isExternalSecret {
			break
		}
		if reached, err := check(es); err != nil {
			return err
		} else if reached {
			done[es.Name] = true
		}
		if len(done) == count {
			return nil
		}
	}
	return fmt.Errorf("the watch ended with %d of %d done", len(done), count)
}
