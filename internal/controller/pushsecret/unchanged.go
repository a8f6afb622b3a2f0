package pushsecret

import (
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
)

// needsWrite is false if the next status differs at most by the time of a refresh that wrote nothing, and the stored time is recent enough.
func (p *pass) needsWrite() bool {
	next, stored := p.status, p.ps.Status.RefreshTime
	if stored != nil && !p.wrote && !stored.After(p.start) && p.start.Sub(stored.Time) < v1.RefreshTimeInterval {
		next = withRefreshTime(next, stored)
	}
	return !equality.Semantic.DeepEqual(next, p.ps.Status)
}

// recallRefresh puts into the status the time of a refresh that was not written, since the next one counts from that.
func (p *pass) recallRefresh() {
	if p.status.RefreshTime.Before(p.memo.unwritten) && !push.IsOperators(&p.status) {
		p.status = withRefreshTime(p.status, p.memo.unwritten)
	}
}

// withRefreshTime moves both times, since a difference between them stands for a push by External Secrets Operator.
func withRefreshTime(status pushv1.PushSecretStatus, at *metav1.Time) pushv1.PushSecretStatus {
	if status.RefreshTime = at; status.LastPush != nil {
		status.LastPush = new(*status.LastPush)
		status.LastPush.Time = at
	}
	return status
}
