package rollout_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// contentReads counts the requests for Secrets in a namespace that ask for more than metadata, lists and watches included.
type contentReads struct {
	next         http.RoundTripper
	namespace    string
	used, others *atomic.Int64
}

func (c contentReads) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.Contains(request.URL.Path, c.namespace+"/secrets") && !strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadata") {
		if strings.HasSuffix(request.URL.Path, "/app") || request.URL.Query().Get("fieldSelector") == "metadata.name=app" {
			c.used.Add(1)
		} else {
			c.others.Add(1)
		}
	}
	return c.next.RoundTrip(request)
}

// BenchmarkUnusedSecrets starts beside 5,000 Secrets that no annotated workload uses, changes each, and then one that is used.
func BenchmarkUnusedSecrets(b *testing.B) {
	for range b.N {
		w := stoppedWorld(b)
		w.options.ReloaderAnnotations = true
		var usedReads, otherReads atomic.Int64
		counted := *cluster
		counted.Config = rest.CopyConfig(cluster.Config)
		counted.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return contentReads{next, w.namespace, &usedReads, &otherReads}
		})
		w.server = &counted
		writeAll := func(value string, write func(client.Object) error) {
			var group errgroup.Group
			group.SetLimit(16)
			for i := range 5000 {
				group.Go(func() error {
					return write(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: fmt.Sprint("unused-", i)}, StringData: map[string]string{"key": value}})
				})
			}
			require.NoError(b, group.Wait())
		}
		writeAll("first", func(secret client.Object) error { return w.Client.Create(b.Context(), secret) })
		used := w.plain("Secret", "app", "")
		app := w.subscriber("Deployment", "app", auto+", secret.R/reload: app-.*", "", container(envFrom(used)))
		w.start()
		w.awaitRecords(used)
		atStart := len(w.Requests(""))
		writeAll("second", func(secret client.Object) error { return w.Client.Update(b.Context(), secret) })
		duringChurn, began := len(w.Requests(""))-atStart, time.Now()
		w.change(used, "second")
		w.awaitRestarts(1, app)

		b.ReportMetric(float64(time.Since(began).Milliseconds()), "ms-to-restart")
		b.ReportMetric(float64(atStart), "requests-at-start")
		b.ReportMetric(float64(duringChurn), "requests-in-churn")
		b.ReportMetric(float64(usedReads.Load()), "reads-of-used")
		b.ReportMetric(float64(otherReads.Load()), "reads-of-unused")
		require.Positive(b, usedReads.Load())
		require.Zero(b, otherReads.Load())
	}
}
