package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

// PushSecrets reports on PushSecrets.
type PushSecrets struct {
	*Kind
	held *prometheus.GaugeVec
}

// NewPushSecrets registers the metrics of PushSecrets.
func NewPushSecrets(registry prometheus.Registerer) *PushSecrets {
	return &PushSecrets{NewKind(registry, pushv1.PushSecretKind), promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "inlay_pushsecret_held", Help: "1 while a change of the PushSecret to a store waits for a person.",
	}, []string{"name", "namespace"})}
}

// Held gives a series only to a PushSecret that waits.
func (p *PushSecrets) Held(object types.NamespacedName, waits bool) { setOrDrop(p.held, object, waits) }

// Forget drops the series of a PushSecret that is gone.
func (p *PushSecrets) Forget(object types.NamespacedName) {
	p.Held(object, false)
	p.Kind.Forget(object)
}

// countedWriter is a countedClient whose provider writes.
type countedWriter struct {
	countedClient
	providers.Writer
}

func (c countedWriter) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	draft, err := c.Writer.Load(c.calls.Observe(ctx, c.settings, c.labels.read), to)
	return countedDraft{draft, c.countedClient}, err
}

type countedDraft struct {
	providers.Draft
	client countedClient
}

func (d countedDraft) Save(ctx context.Context) error {
	return d.Draft.Save(d.client.calls.Observe(ctx, d.client.settings, "WriteSecret"))
}

func (d countedDraft) Delete(ctx context.Context) error {
	return d.Draft.Delete(d.client.calls.Observe(ctx, d.client.settings, "DeleteSecret"))
}
