package kube

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

var shardA = labels.SelectorFromSet(labels.Set{"shard": "a"})

func writing(name, shard, target string) *v1.ExternalSecret {
	es := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Generation: 1, Labels: map[string]string{"shard": shard}}}
	es.Spec.Target.Name = target
	return es
}

func secretCalled(name string) v1.ObjectReference {
	return v1.ObjectReference{Kind: v1.SecretKind, Namespace: "shop", Name: name}
}

func writer(name string, inShard bool) Writer {
	return Writer{client.ObjectKey{Namespace: "shop", Name: name}, inShard}
}

// listOneByOne has the cluster list these in a page each, and gives the names that it passes on.
func listOneByOne(t *testing.T, c *Cluster, all ...*v1.ExternalSecret) (passed []string) {
	source := c.shardSource(&toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		index, _ := strconv.Atoi(options.Continue)
		page := &v1.ExternalSecretList{Items: []v1.ExternalSecret{*all[index]}}
		if index+1 < len(all) {
			page.Continue = strconv.Itoa(index + 1)
		}
		return page, nil
	}})
	for options := (metav1.ListOptions{}); ; {
		answer, err := source.ListWithContext(t.Context(), options)
		require.NoError(t, err)
		page := answer.(*v1.ExternalSecretList)
		for _, es := range page.Items {
			passed = append(passed, es.Name)
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return passed
		}
	}
}

func TestAListReplacesWhatAShardKnowsOfTheOthers(t *testing.T) {
	c := &Cluster{Shard: shardA}
	var told []v1.ObjectReference
	c.Writers.Listen(func(target v1.ObjectReference) { told = append(told, target) })
	emptied := writing("emptied", "b", "")
	emptied.Status.EmptiedTime = new(metav1.Now())
	assert.Equal(t, []string{"own", "emptied"}, listOneByOne(t, c, writing("db", "b", ""), writing("own", "a", "db"), writing("gone", "b", "db"), emptied))
	assert.Equal(t, []Writer{writer("db", false), writer("gone", false), writer("own", true)}, c.Writers.Of(secretCalled("db")))
	assert.Empty(t, c.Writers.Of(secretCalled("own")))

	listOneByOne(t, c, writing("db", "b", ""), writing("own", "a", "db"), emptied)
	assert.Equal(t, []Writer{writer("db", false), writer("own", true)}, c.Writers.Of(secretCalled("db")))
	assert.Equal(t, []v1.ObjectReference{secretCalled("db")}, told)
}

func TestARepeatedEventStillTakesAnExternalSecretOutOfTheCache(t *testing.T) {
	c := &Cluster{Shard: shardA}
	listOneByOne(t, c, writing("own", "a", ""), writing("other", "b", ""))
	for range 2 {
		assert.Equal(t, apiwatch.Deleted, c.shardEvent(apiwatch.Event{Type: apiwatch.Modified, Object: writing("own", "b", "")}).Type)
		assert.Equal(t, apiwatch.Bookmark, c.shardEvent(apiwatch.Event{Type: apiwatch.Modified, Object: writing("other", "b", "own")}).Type)
		assert.Equal(t, []Writer{writer("other", false), writer("own", false)}, c.Writers.Of(secretCalled("own")))
	}
	for range 2 {
		assert.Equal(t, apiwatch.Deleted, c.shardEvent(apiwatch.Event{Type: apiwatch.Deleted, Object: writing("other", "b", "own")}).Type)
		assert.Equal(t, []Writer{writer("own", false)}, c.Writers.Of(secretCalled("own")))
	}
}
