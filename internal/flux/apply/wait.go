package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/event"
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/cli-utils/pkg/object"
	"github.com/fluxcd/pkg/ssa/utils"
)

const (
	// pollPerObject slows the polling of many objects down, since each look is a request.
	pollPerObject = 50 * time.Millisecond
	slowestPoll   = 5 * time.Second
)

// ErrSuperseded means that a wait was given up for something newer.
var ErrSuperseded = errors.New("there is something newer to apply")

// unready has the last status of each object that is not ready.
type unready map[object.ObjMetadata]*event.ResourceStatus

// await returns nil only once every object has been seen ready, or gone if it is among mayVanish.
// The library's own wait also returns nil when a request times out.
func (a *Applier) await(ctx context.Context, objects, mayVanish object.ObjMetadataSet, timeout time.Duration, superseded <-chan struct{}) error {
	waiting := unready{}
	for _, id := range objects {
		waiting[id] = &event.ResourceStatus{Status: status.UnknownStatus}
	}
	if len(waiting) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	events := a.poller.Poll(ctx, objects, polling.PollOptions{PollInterval: min(max(poll, time.Duration(len(objects))*pollPerObject), slowestPoll)})
	defer func() {
		cancel()
		for range events { //nolint:revive // The poller ends only once its last event is taken.
		}
	}()

	unseen := maps.Clone(waiting)
	for expired := time.After(timeout); len(waiting) > 0; {
		// Objects that are ready at the first look are no wait, so a stream of changes cannot keep every apply from finishing.
		var giveUp <-chan struct{}
		if len(unseen) == 0 {
			giveUp = superseded
		}
		select {
		case <-giveUp:
			return ErrSuperseded
		case <-expired:
			return fmt.Errorf("timeout waiting for: %s", waiting)
		case next, open := <-events:
			if !open {
				return fmt.Errorf("the cluster did not answer in time about: %s", waiting)
			} else if next.Error != nil {
				return next.Error
			}
			seen := next.Resource
			waiting[seen.Identifier] = seen
			delete(unseen, seen.Identifier)
			if seen.Status == status.CurrentStatus || (seen.Status == status.NotFoundStatus && mayVanish.Contains(seen.Identifier)) {
				delete(waiting, seen.Identifier)
			}
		}
		if failed := waiting.failed(); len(failed) > 0 && (a.options.FailFast || len(failed) == len(waiting)) {
			return errors.New("failed early due to stalled resources: " + failed.String())
		}
	}
	return nil
}

func (u unready) failed() unready {
	failed := unready{}
	for id, last := range u {
		if last.Status == status.FailedStatus {
			failed[id] = last
		}
	}
	return failed
}

func (u unready) String() string {
	var lines []string
	for id, last := range u {
		line := fmt.Sprintf("%s status: '%s'", utils.FmtObjMetadata(id), last.Status)
		if last.Error != nil {
			line += ": " + last.Error.Error()
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return "[" + strings.Join(lines, ", ") + "]"
}
