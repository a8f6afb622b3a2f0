package kube

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestAListOfMetadataIsSlimmedPageByPage(t *testing.T) {
	const count = 2*pageSize + 1
	var previous *metav1.PartialObjectMetadataList
	informer := newInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			assert.Empty(t, options.ResourceVersion, "or the server would ignore the limit")
			if previous != nil {
				assert.Empty(t, previous.Items[0].Annotations)
			}
			next, _ := strconv.Atoi(options.Continue)
			page := &metav1.PartialObjectMetadataList{}
			for ; next < count && len(page.Items) < int(options.Limit); next++ {
				page.Items = append(page.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
					Name: strconv.Itoa(next), Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "large"},
				}})
			}
			if previous = page; next < count {
				page.Continue = strconv.Itoa(next)
			}
			return page, nil
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			assert.Nil(t, options.SendInitialEvents, "a kind that is not in use yet would hold the start up")
			return apiwatch.NewFake(), nil
		},
	}, &metav1.PartialObjectMetadata{}, 0, nil)

	go informer.RunWithContext(t.Context())
	require.True(t, toolscache.WaitForCacheSync(t.Context().Done(), informer.HasSynced))
	assert.Len(t, informer.GetStore().List(), count)
}
