package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

// PushSecrets reports on PushSecrets.
type PushSecrets struct{ *Kind }

// NewPushSecrets registers the metrics of PushSecrets.
func NewPushSecrets(registry prometheus.Registerer) *PushSecrets {
	s := seriesOf(pushv1.PushSecretKind)
	s.held = describe("inlay_pushsecret_held", "1 while a change of the PushSecret to a store waits for a person.", nil)
	return &PushSecrets{register(registry, s)}
}

// Reconciled records the outcome of a reconcile that began at start. interval is zero where there are no periodic pushes.
func (p *PushSecrets) Reconciled(object types.NamespacedName, status *pushv1.PushSecretStatus, interval time.Duration, start time.Time) {
	times := freshnessOf(status.RefreshTime, interval)
	times.renewal, times.expiry = secondsOf(status.RenewalTime), secondsOf(status.ExpiryTime)
	p.reconciled(object, status.Conditions, start, times)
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
