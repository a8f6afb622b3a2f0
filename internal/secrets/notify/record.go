package notify

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

const (
	// maxEntriesSize bounds the object, which is written whole each time.
	maxEntriesSize = 64 << 10
	// recentEntries stay although all have served them, for a reader that has yet to be listed.
	recentEntries = 16
	maxReaders    = 128
)

// record is what the journal's ConfigMap holds. Changes are numbered, so no clock is involved.
type record struct {
	Last    int64   `json:"last"`
	Entries []entry `json:"entries,omitempty"`
	// Lost is the last number that had to give way before every reader had served it.
	Lost int64 `json:"lost,omitempty"`
	// Served has, for each reader, the number up to which it has nothing left to do.
	Served map[string]int64 `json:"served,omitempty"`
}

type entry struct {
	Number int64 `json:"number"`
	Change
}

// parseRecord starts afresh where someone has damaged the text.
func parseRecord(text string) (parsed record) {
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return record{}
	}
	return parsed
}

// add keeps one entry for each change, under its latest number.
func (r *record) add(changes map[Change]bool) {
	r.Entries = slices.DeleteFunc(r.Entries, func(old entry) bool { return changes[old.Change] })
	for change := range changes {
		r.Last++
		r.Entries = append(r.Entries, entry{r.Last, change})
	}
	if len(r.Served) > 0 {
		byAll := slices.Min(slices.Collect(maps.Values(r.Served)))
		for len(r.Entries) > recentEntries && r.Entries[0].Number <= byAll {
			r.Entries = r.Entries[1:]
		}
	}
	size := 0
	for i, kept := range slices.Backward(r.Entries) {
		text, _ := json.Marshal(kept)
		if size += len(text) + 1; size > maxEntriesSize {
			r.Lost, r.Entries = kept.Number, r.Entries[i+1:]
			break
		}
	}
}

// after gives the changes that follow a number. If any of them is lost, anything may have changed.
func (r *record) after(number int64) (changes []Change) {
	if number < r.Lost {
		return []Change{{}}
	}
	for _, found := range r.Entries {
		if found.Number > number {
			changes = append(changes, found.Change)
		}
	}
	return changes
}

// serve notes a reader's progress. Room is made at the cost of the reader that is furthest behind, which is most likely gone.
func (r *record) serve(reader string, number int64) {
	if _, known := r.Served[reader]; !known && len(r.Served) >= maxReaders {
		delete(r.Served, slices.MinFunc(slices.Collect(maps.Keys(r.Served)), func(a, b string) int { return cmp.Compare(r.Served[a], r.Served[b]) }))
	}
	if r.Served == nil {
		r.Served = map[string]int64{}
	}
	r.Served[reader] = min(number, r.Last)
}
