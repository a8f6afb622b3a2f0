package bench

import (
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	wakeUsers = 40
	// backedOff is just after the retry at 15 s. The next is at 31 s, so only a wake can be quick.
	backedOff = 17 * time.Second

	sharedTemplate = `
---
apiVersion: v1
kind: ConfigMap
metadata: {name: template}
data: {out: '{{ index . "property-0" }}'}
`
)

// BenchmarkWake times from the start of the kubectl that fixes a fault until all who suffered it are Ready. It makes one run whatever b.N is.
func BenchmarkWake(b *testing.B) {
	log.SetLogger(logr.Discard())
	template := &v1.Template{TemplateFrom: []v1.TemplateFrom{{ConfigMap: &v1.TemplateRef{Name: "template", Items: []v1.TemplateItem{{Key: "out"}}}}}}
	for _, fault := range []struct {
		name    string
		kubectl []string
	}{
		{"MissingStore", []string{"delete", "secretstore/vault"}},
		{"WrongStore", []string{"patch", "secretstore/vault", "--type=merge", `--patch={"spec": {"provider": {"vault": {"path": "wrong"}}}}`}},
		{"MissingCredential", []string{"delete", "secret/vault"}},
		{"WrongCredential", []string{"patch", "secret/vault", `--patch={"stringData": {"token": "wrong"}}`}},
		{"MissingTemplate", []string{"delete", "configmap/template"}},
		{"WrongTemplate", []string{"patch", "configmap/template", `--patch={"data": {"out": "{{"}}`}},
	} {
		b.Run(fault.name, func(b *testing.B) {
			r := prepare(b)
			r.kubectl(sharedTemplate, "create", "--filename=-")
			r.kubectl("", fault.kubectl...)
			declare(b, r.cluster.Client, targetKinds[0], wakeUsers, template)
			awaitFailures := watchFor(b, r.cluster.Client, wakeUsers, readyIs(metav1.ConditionFalse))
			startController(b, r.shell)
			awaitFailures()
			time.Sleep(backedOff)

			awaitSyncs := watchFor(b, r.cluster.Client, wakeUsers, readyIs(metav1.ConditionTrue))
			start := time.Now()
			r.kubectl(r.store()+sharedTemplate, "apply", "--server-side", "--force-conflicts", "--validate=false", "--filename=-")
			awaitSyncs()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(start).Seconds(), "ready-s")
		})
	}
}
