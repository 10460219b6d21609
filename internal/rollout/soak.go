package rollout

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

// soak goes on with the time for which a member has been ready, or starts it anew.
func (d *decider) soak(m *member) {
	if m.template.soak == 0 || !m.done() {
		return
	}
	// The times give away a break that no decision saw, as while the controller was down.
	parts := []string{m.targetDigest, m.Live.Status.Health.LastTransitionTime, string(m.Live.UID)}
	if m.LastSync != nil {
		parts = append(parts, strconv.FormatInt(readiness.Seconds(m.LastSync.FinishedAt), 10))
	}
	// It is stored in whole seconds, and must not come out shorter.
	soak := &appsetstatus.Soak{Of: digest(parts...), Since: metav1.Unix(d.Now.Add(time.Second-1).Unix(), 0)}
	if m.Previous != nil && m.Previous.Soak != nil && m.Previous.Soak.Of == soak.Of {
		soak = m.Previous.Soak
	}
	m.decision.Rollout.Soak = soak
	if end := soak.Since.Add(m.template.soak); end.After(d.Now) {
		m.soaksUntil = end
		d.requeue(end.Sub(d.Now))
	}
}

func (m *member) soaking() bool { return !m.soaksUntil.IsZero() }
