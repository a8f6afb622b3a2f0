// Package conflicts slows a controller down when another writer keeps undoing what it writes.
package conflicts

import (
	"math"
	"time"
)

const (
	// A person's edits come in a burst and differ. Another controller makes the same one again and again.
	freeRepeats = 2
	freeRepairs = 10

	firstDelay   = 5 * time.Second
	longestDelay = 5 * time.Minute
	// A repair that has lasted this long is in no loop, and the next need not wait.
	resetAfter = 45 * time.Second
)

// Backoff counts the repairs of one object. The zero value has seen none.
type Backoff struct {
	subject          string
	repairs, repeats int
	last             time.Time
	// waiting means that a repair has been put off.
	waiting bool
}

// Until gives the time before which no repair may be made, or zero if one may be made now.
func (b Backoff) Until(now time.Time) time.Time {
	excess := max(b.repeats-freeRepeats, b.repairs-freeRepairs)
	if excess < 0 || b.isOver(now) {
		return time.Time{}
	}
	delay := min(float64(firstDelay)*math.Pow(3, float64(excess)), float64(longestDelay))
	if until := b.last.Add(time.Duration(delay)); until.After(now) {
		return until
	}
	return time.Time{}
}

func (b Backoff) isOver(now time.Time) bool { return !b.waiting && now.Sub(b.last) >= resetAfter }

// Postpone notes that a repair is needed, and waits for Until.
func (b *Backoff) Postpone() { b.waiting = true }

// Settled notes that no repair is needed.
func (b *Backoff) Settled() { b.waiting = false }

// Repaired counts a repair of the write that subject describes, and reports whether the one before was of the same.
func (b *Backoff) Repaired(now time.Time, subject string) (again bool) {
	again = subject == b.subject
	if b.isOver(now) {
		b.repairs, b.repeats = 0, 0
	} else if b.repeats++; !again {
		b.repeats = 0
	}
	b.subject, b.last, b.waiting = subject, now, false
	b.repairs++
	return again
}

// Subject is that of the last repair.
func (b Backoff) Subject() string { return b.subject }
