package state

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/staterules"
)

func TestABurstIsGatheredForLessThanASecond(t *testing.T) {
	const pause = 90 * time.Millisecond
	for offenders, want := range map[int]time.Duration{0: 200 * time.Millisecond, 4: 600 * time.Millisecond, 50: 800 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			work, began := newSignal(), time.Now()
			go func() {
				for range offenders {
					if sleep(t.Context(), pause) {
						work.raise()
					}
				}
			}()
			gather(t.Context(), work)
			assert.Equal(t, want, time.Since(began))
		})
	}
}

func TestTheWebhookIsAskedAgainEveryTenMinutes(t *testing.T) {
	for name, answer := range map[string]func(*results, objectVersion){"spared": (*results).leaveAlone, "doomed but over the limit": (*results).queueDelete} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newResults(&staterules.Rule{Action: staterules.Action{Webhook: &staterules.Webhook{}}}, newSignal())
				defer l.close()
				began, calls := time.Now(), make(chan time.Duration, 100)
				go l.serve(func(target objectVersion) {
					calls <- time.Since(began)
					answer(l, target)
				})
				record := func(version string, outcome staterules.Outcome) {
					l.record(objectVersion{key{Name: "a"}, "uid", version}, staterules.Verdict{Outcome: outcome})
				}
				record("1", staterules.Offends)
				time.Sleep(25 * time.Minute)
				record("2", staterules.Offends)
				time.Sleep(11 * time.Minute)
				record("3", staterules.Complies)
				time.Sleep(time.Hour)

				var minutes []float64
				for len(calls) > 0 {
					minutes = append(minutes, (<-calls).Minutes())
				}
				assert.Equal(t, []float64{0, 10, 20, 25, 35}, minutes)
			})
		})
	}
}

func TestASteadyFlowOfOffendersDoesNotStopDeletes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newResults(&staterules.Rule{Action: staterules.Action{Webhook: &staterules.Webhook{}}}, newSignal())
		defer l.close()
		offend := func(name string) {
			l.record(objectVersion{key{Name: name}, "uid", "1"}, staterules.Verdict{Outcome: staterules.Offends})
		}
		go l.serve(func(target objectVersion) {
			if target.key.Name == "doomed" {
				l.queueDelete(target)
			} else if sleep(t.Context(), time.Second) {
				l.leaveAlone(target)
				offend(target.key.Name + "+")
			}
		})
		offend("doomed")
		offend("spared")
		synctest.Wait()
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		l.awaitAnswers(ctx, 24)
		assert.Equal(t, time.Second, time.Since(began))
		batch, _ := l.takePendingDeletes(24)
		assert.Len(t, batch, 1)
	})
}
