package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// ShortestInterval keeps one ExternalSecret from taking a worker for itself.
const ShortestInterval = time.Second

// Schedule is when an ExternalSecret reads its stores, apart from repairs.
type Schedule struct {
	// OnChange means that an edit of the ExternalSecret leads to a read.
	OnChange bool
	// Interval is zero where there are no periodic refreshes.
	Interval time.Duration
	deny     bool
	windows  []window
}

type window struct {
	opens  cron.Schedule
	length time.Duration
}

// ParseSchedule refuses an interval or a sync window that the controller could not follow.
func ParseSchedule(spec *v1.ExternalSecretSpec) (Schedule, error) {
	interval, err := spec.Interval()
	if err != nil {
		return Schedule{}, fmt.Errorf("spec.refreshInterval: %w", err)
	}
	var parsed Schedule
	switch policy := cmp.Or(spec.RefreshPolicy, v1.RefreshPeriodic); {
	case policy == v1.RefreshOnChange:
		parsed.OnChange = true
	case policy == v1.RefreshPeriodic && interval > 0:
		parsed.OnChange, parsed.Interval = true, max(interval, ShortestInterval)
	}
	if spec.SyncWindows == nil {
		return parsed, nil
	}
	parsed.deny = spec.SyncWindows.Kind == v1.SyncWindowDeny
	for i, written := range spec.SyncWindows.Windows {
		window, err := parseWindow(written)
		if err != nil {
			return Schedule{}, fmt.Errorf("spec.syncWindows.windows[%d].%w", i, err)
		}
		parsed.windows = append(parsed.windows, window)
	}
	return parsed, nil
}

func parseWindow(written v1.SyncWindow) (window, error) {
	length, err := written.Duration.Or(0)
	if err == nil && length == 0 {
		err = errors.New("must be longer than zero")
	}
	if err != nil {
		return window{}, fmt.Errorf("duration: %w", err)
	}
	// The parser takes a leading zone, and panics on one with nothing after it.
	if strings.Contains(written.Schedule, "TZ=") {
		return window{}, errors.New("schedule: is always in UTC, and takes no time zone")
	}
	opens, err := cron.ParseStandard(strings.TrimSpace(written.Schedule))
	if err != nil {
		return window{}, fmt.Errorf("schedule: %w", err)
	}
	if every, isInterval := opens.(cron.ConstantDelaySchedule); isInterval {
		opens = everyMultiple(every.Delay)
	}
	return window{opens, length}, nil
}

// everyMultiple gives @every fixed times. The library counts from whenever it is asked, so its window would never, or always, be open.
type everyMultiple time.Duration

func (e everyMultiple) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(e)).Add(time.Duration(e))
}

// HasWindows reports whether the user has said when refreshes may run.
func (s Schedule) HasWindows() bool { return len(s.windows) > 0 }

// NextRefresh is the first time from earliest on at which the windows may let a periodic refresh run, or zero if there is none.
// Where deny windows follow each other it is the end of the present ones, at which it must be asked again.
func (s Schedule) NextRefresh(earliest time.Time) time.Time {
	if len(s.windows) == 0 {
		return earliest
	}
	var next time.Time
	if s.deny {
		next = earliest
	}
	for _, window := range s.windows {
		// Either the window that earliest is in, or the one after it.
		opens := window.opens.Next(earliest.UTC().Add(-window.length))
		switch inside := !opens.After(earliest); {
		case opens.IsZero():
		case s.deny && inside:
			next = slices.MaxFunc([]time.Time{next, opens.Add(window.length)}, time.Time.Compare)
		case !s.deny && (next.IsZero() || opens.Before(next)):
			next = slices.MaxFunc([]time.Time{opens, earliest}, time.Time.Compare)
		}
	}
	return next
}
