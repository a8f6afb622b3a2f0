package kube

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// synctest fails a test that leaves a goroutine blocked.
func TestAStoppedWatchLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := watch.NewFake()
		started, err := drained(func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			return watch.Filter(source, func(event watch.Event) (watch.Event, bool) { return event, true }), nil
		})(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)

		source.Add(&metav1.PartialObjectMetadata{})
		started.Stop()
		synctest.Wait()
		require.True(t, source.IsStopped())
	})
}
