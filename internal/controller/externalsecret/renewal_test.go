package externalsecret

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/pkg/providers"
)

func TestWhenGeneratedValuesAreAskedForAgain(t *testing.T) {
	now := time.Unix(2e9, 0)
	endedAgo := func(age time.Duration) output { return output{Fingerprint: "same", Expiry: now.Add(-age)} }
	for reason, c := range map[string]struct {
		lifetime time.Duration
		rotates  bool
		before   output
		want     time.Duration
	}{
		"after two thirds":                     {lifetime: time.Hour, want: 40 * time.Minute},
		"also of the longest lifetime":         {lifetime: 270 * 8760 * time.Hour, want: 180 * 8760 * time.Hour},
		"at a rotation, and not before":        {lifetime: time.Hour, rotates: true, before: endedAgo(-time.Hour), want: time.Hour},
		"soon, while it is late":               {lifetime: time.Second, rotates: true, before: endedAgo(0), want: time.Second},
		"less often, the later it is":          {lifetime: time.Second, rotates: true, before: endedAgo(2 * time.Minute), want: 30 * time.Second},
		"at least each minute":                 {lifetime: time.Second, rotates: true, before: endedAgo(time.Hour), want: time.Minute},
		"also if the next one is stated early": {lifetime: time.Hour, rotates: true, before: endedAgo(8 * time.Second), want: 2 * time.Second},
		"but a rotation may be left out":       {lifetime: time.Hour, rotates: true, before: endedAgo(2 * time.Minute), want: time.Hour},
		"and new values end the wait":          {lifetime: time.Hour, rotates: true, before: output{Fingerprint: "old", Expiry: now}, want: time.Hour},
	} {
		next := newOutput(&providers.Generated{Lifetime: c.lifetime, Rotates: c.rotates}, "same", c.before, now)
		assert.Equal(t, c.want, next.Renewal.Sub(now), reason)
	}
}
