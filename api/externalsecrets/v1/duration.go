package v1

import (
	"fmt"
	"time"
)

// Duration is a length of time such as `90s` or `1h30m`, in the units ns, us, ms, s, m and h.
// +kubebuilder:validation:Pattern=`^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`
type Duration string

// Or parses the duration, and gives fallback for an unset one.
// Parsing is left until here because one object that fails to decode would stop the watch of all others.
func (d Duration) Or(fallback time.Duration) (time.Duration, error) {
	if d == "" {
		return fallback, nil
	}
	parsed, err := time.ParseDuration(string(d))
	if err != nil || parsed < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 90s or 1h30m", string(d))
	}
	return parsed, nil
}
