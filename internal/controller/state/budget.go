package state

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const (
	deletionWindow = 10 * time.Minute
	// deletionSlot is the time that one entry covers, which bounds their number in the status.
	deletionSlot = 10 * time.Second
)

// budget counts the deletions of the last ten minutes, oldest first.
type budget struct {
	mutex sync.Mutex
	spent []datapiov1.Deletions
}

func (b *budget) recent() []datapiov1.Deletions {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.spent = slices.DeleteFunc(b.spent, func(entry datapiov1.Deletions) bool {
		return entry.Count <= 0 || time.Since(entry.Time.Time) >= deletionWindow
	})
	return slices.Clone(b.spent)
}

func (b *budget) used() int { return total(b.recent()) }

func total(entries []datapiov1.Deletions) int {
	sum := 0
	for _, entry := range entries {
		sum += entry.Count
	}
	return sum
}

func (b *budget) spend(count int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	// The status keeps whole seconds, and rounding down would end the window early.
	now := time.Now().Truncate(time.Second).Add(time.Second)
	if last := len(b.spent) - 1; last >= 0 && b.spent[last].Time.Truncate(deletionSlot).Equal(now.Truncate(deletionSlot)) {
		count += b.spent[last].Count
		b.spent = b.spent[:last]
	}
	b.spent = append(b.spent, datapiov1.Deletions{Time: metav1.NewTime(now), Count: count})
}

// refund takes back a part of the last spend.
func (b *budget) refund(count int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if last := len(b.spent) - 1; last >= 0 {
		b.spent[last].Count -= count
	}
}

// nextRelease fires when the oldest deletions stop counting, and never if there are none.
func (b *budget) nextRelease() <-chan time.Time {
	if recent := b.recent(); len(recent) > 0 {
		return time.After(time.Until(recent[0].Time.Add(deletionWindow)))
	}
	return nil
}
