package report

import (
	"fmt"

	"inlay.dev/inlay/internal/offline/repo"
)

// Unbuilt is a Kustomization or ResourceSet whose objects are not all known.
type Unbuilt struct {
	Owner  string     `json:"owner"`
	State  repo.State `json:"state"`
	Reason string     `json:"reason,omitempty"`
}

// NotBuilt lists the Units that are partial, skipped or failed.
func NotBuilt(units []*repo.Unit) (all []Unbuilt) {
	for _, unit := range units {
		if unit.State != repo.Built {
			all = append(all, Unbuilt{unit.ID.String(), unit.State, unit.Reason})
		}
	}
	return all
}

func (u Unbuilt) String() string {
	if u.Reason == "" {
		return Printable(fmt.Sprintf("%s: %s", u.State, u.Owner))
	}
	return Printable(fmt.Sprintf("%s: %s: %s", u.State, u.Owner, u.Reason))
}
