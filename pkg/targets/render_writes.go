package targets

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// writeLog remembers which places of a draft were written, and from where.
type writeLog struct {
	entries []loggedWrite
	// latest gives the position in entries of each place's last write.
	latest map[string]int
	// padded gives the position of the write that made each list by naming an index in it.
	padded map[string]int
	// items are those that selectors have named.
	items []selectedItem
	// bySelector says of each list that a path has entered whether it did so by a selector or by an index.
	bySelector map[string]bool
}

type loggedWrite struct {
	origin string
	place  fieldpath.Path
}

func (l *writeLog) add(origin string, place fieldpath.Path) {
	l.latest[place.String()] = len(l.entries)
	l.entries = append(l.entries, loggedWrite{origin, place})
}

// noteList must precede a write to place.
func (l *writeLog) noteList(object map[string]any, place fieldpath.Path) {
	if list := indexedList(place); list != nil {
		if present, _ := list.Get(object); present == nil {
			l.padded[list.String()] = len(l.entries)
		}
	}
}

// replacedAfter reports whether a write later than position took the place, or something that holds it.
func (l *writeLog) replacedAfter(place fieldpath.Path, position int) bool {
	for length := range place {
		if latest, written := l.latest[place[:length+1].String()]; written && latest > position {
			return true
		}
	}
	return false
}

// indexed lists the places that still stand in lists which no template wrote whole.
func (l *writeLog) indexed() []fieldpath.Path {
	var places []fieldpath.Path
	for position, write := range l.entries {
		list := indexedList(write.place)
		if list == nil {
			continue
		}
		made, padded := l.padded[list.String()]
		if padded && !l.replacedAfter(list, made) && !l.replacedAfter(write.place, position) {
			places = append(places, write.place)
		}
	}
	return places
}

// selected lists, once each, the items that selectors named in lists which no later write replaced.
func (l *writeLog) selected() (items []selectedItem) {
	listed := map[string]bool{}
	for _, item := range l.items {
		if name := item.path.String(); !listed[name] && !l.replacedAfter(item.path[:len(item.path)-1], item.after) {
			items, listed[name] = append(items, item), true
		}
	}
	return items
}

// checkText refuses bytes that JSON would corrupt. It runs last, because a template may replace them with their base64.
func (l *writeLog) checkText(object map[string]any) error {
	for position, write := range slices.Backward(l.entries) {
		if l.replacedAfter(write.place, position) {
			continue
		}
		if value, _ := write.place.Get(object); !utf8.ValidString(write.place[len(write.place)-1].Key) || !isText(value) {
			return fmt.Errorf("%s: only a Secret or ConfigMap can hold bytes that are not UTF-8; encode them, as with b64enc", write.origin)
		}
	}
	return nil
}

func isText(node any) bool {
	switch node := node.(type) {
	case string:
		return utf8.ValidString(node)
	case []any:
		return !slices.ContainsFunc(node, func(item any) bool { return !isText(item) })
	case map[string]any:
		for key, child := range node {
			if !utf8.ValidString(key) || !isText(child) {
				return false
			}
		}
	}
	return true
}
