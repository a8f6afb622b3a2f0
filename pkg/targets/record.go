package targets

import (
	"encoding/base64"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/fingerprint"
)

const (
	saltLength  = 4
	idLength    = 6
	valueLength = 5
	entryLength = idLength + valueLength + 1
)

// flags are stored, so their values stay as they are.
type flags byte

const (
	// rendered is set for every field that the ExternalSecret renders.
	rendered flags = 1 << iota
	// written means that the ExternalSecret put the field there, and so may remove it.
	written
	// byIndex marks a place that a path through a list index set, or the name of an item on that path.
	byIndex
	// unnamed means that the field's name may have come from a value.
	unnamed
	// guessed stands in the place of rendered where only the object itself was at hand.
	guessed
	// sibling marks, with byIndex, a field of others that tells an item with no name from the rest.
	sibling
)

type fieldID [idLength]byte

type entry struct {
	id    fieldID
	value [valueLength]byte
	flags flags
}

// Record lists the fields that an ExternalSecret renders in its target, as keyed hashes of their names and values.
// metadata.managedFields cannot serve: it says nothing of the inside of an atomic map or list, and a restore loses it.
type Record struct {
	key fingerprint.Key
	// salt keeps two targets from showing that they hold the same value.
	salt    string
	entries []entry
	index   map[fieldID]int
	// selectors are the paths of the selected items that hold recorded fields. They come from the spec, and so need no hash.
	selectors []fieldpath.Path
}

// NewRecord makes an empty Record.
func NewRecord(key fingerprint.Key, es *v1.ExternalSecret) *Record {
	return &Record{key: key, salt: hex.EncodeToString(key.Sum([]byte(es.UID))[:saltLength]), index: map[fieldID]int{}}
}

// ParseRecord reverses String. It gives nil for any text that is not a Record under this key.
func ParseRecord(key fingerprint.Key, text string) *Record {
	text, ours := strings.CutPrefix(text, key.Prefix())
	salt, text, isRecord := strings.Cut(text, ":")
	text, selectors, _ := strings.Cut(text, ":")
	encoded, err := base64.StdEncoding.DecodeString(text)
	if !ours || !isRecord || err != nil || len(encoded)%entryLength != 0 {
		return nil
	}
	record := &Record{key: key, salt: salt, index: map[fieldID]int{}}
	for chunk := range slices.Chunk(encoded, entryLength) {
		record.append(entry{fieldID(chunk), [valueLength]byte(chunk[idLength:]), flags(chunk[entryLength-1])})
	}
	for line := range strings.Lines(selectors) {
		path, err := fieldpath.Parse(strings.TrimSuffix(line, "\n"))
		if err != nil || path[len(path)-1].Selector == "" {
			return nil
		}
		record.selectors = append(record.selectors, path)
	}
	return record
}

// String gives the form that a status holds.
func (r *Record) String() string {
	var encoded []byte
	for _, entry := range r.entries {
		encoded = append(append(append(encoded, entry.id[:]...), entry.value[:]...), byte(entry.flags))
	}
	var text strings.Builder
	text.WriteString(r.Prefix() + base64.StdEncoding.EncodeToString(encoded))
	separator := ":"
	for _, path := range r.selectors {
		text.WriteString(separator + path.String())
		separator = "\n"
	}
	return text.String()
}

// Prefix starts the Record's text, and each of its fingerprints.
func (r *Record) Prefix() string { return r.key.Prefix() + r.salt + ":" }

// Fingerprint is a keyed hash that, like the Record, stays the same when its ExternalSecret is restored or renamed.
func (r *Record) Fingerprint(parts ...[]byte) string {
	return r.Prefix() + hex.EncodeToString(r.sum(parts...))
}

func (r *Record) sum(parts ...[]byte) []byte {
	return r.key.Sum(append([][]byte{[]byte(r.salt)}, parts...)...)
}

func (r *Record) emptied() *Record {
	return &Record{key: r.key, salt: r.salt, index: map[fieldID]int{}}
}

func (r *Record) append(added entry) {
	if _, present := r.index[added.id]; !present {
		r.index[added.id] = len(r.entries)
		r.entries = append(r.entries, added)
	}
}

func (r *Record) add(f field, flags flags) {
	id := f.id
	if aliases := f.aliases(); len(aliases) > 0 {
		id = aliases[len(aliases)-1]
	}
	r.append(entry{fieldID(r.sum([]byte(id))), r.hashOf(id, f.value), flags})
}

// addSelectors keeps those of the paths that find their item in root.
func (r *Record) addSelectors(root map[string]any, paths []fieldpath.Path) {
	listed := map[string]bool{}
	for _, path := range paths {
		if name := path.String(); !listed[name] && placeAt(root, path).exists {
			r.selectors, listed[name] = append(r.selectors, path), true
		}
	}
}

func (r *Record) hashOf(id string, value any) [valueLength]byte {
	return [valueLength]byte(r.sum([]byte(id), exact(value)))
}

// match is what a Record has for a field. It is zero if there is nothing.
type match struct {
	flags flags
	// intact means that the field has its recorded value.
	intact   bool
	position int
}

func (r *Record) find(f field) match {
	found := r.findByID(f.id, f)
	for _, alias := range f.aliases() {
		if other := r.findByID(alias, f); other.flags != 0 && !found.intact {
			found = other
		}
	}
	return found
}

func (r *Record) findByID(id string, f field) match {
	if len(r.entries) == 0 {
		return match{}
	}
	position, found := r.index[fieldID(r.sum([]byte(id)))]
	if !found {
		return match{}
	}
	return match{r.entries[position].flags, f.exists && r.entries[position].value == r.hashOf(id, f.value), position}
}

// covers reports whether root has every recorded field with its value, and the items of each list in their order.
// Selected items may be in any order. A label or annotation may also come from constants.
func (r *Record) covers(root, constants field) bool {
	if slices.ContainsFunc(r.selectors, func(path fieldpath.Path) bool { return !placeAt(root.fields(), path).exists }) {
		return false
	}
	intact, last := map[int]bool{}, map[string]int{}
	for leaf := range root.selecting(r.selectors, false).leaves() {
		found := r.find(leaf)
		if !found.intact {
			continue
		}
		intact[found.position] = true
		if !leaf.isMetadata() {
			if found.position < last[leaf.selectedItem()] {
				return false
			}
			last[leaf.selectedItem()] = found.position
		}
	}
	for leaf := range constants.leaves() {
		if found := r.find(leaf); found.flags != 0 {
			intact[found.position] = true
		}
	}
	for _, place := range r.intactPlaces(root) {
		intact[r.find(place).position] = true
	}
	for position, entry := range r.entries {
		if !intact[position] && entry.flags&sibling == 0 {
			return false
		}
	}
	return true
}

// placePrefix starts the id of a field that is known by its path.
const placePrefix = "@"

// placeAt is the field at a path through a list, known by the path.
func placeAt(root map[string]any, path fieldpath.Path) field {
	place := field{path: path, id: placePrefix + path.String()}
	place.value, place.exists = path.Get(root)
	return place
}

// intactPlaces lists the places that were recorded by index and still have their values.
func (r *Record) intactPlaces(root field) (places []field) {
	if !slices.ContainsFunc(r.entries, func(entry entry) bool { return entry.flags&byIndex != 0 }) {
		return nil
	}
	var visit func(path fieldpath.Path, value any)
	visit = func(path fieldpath.Path, value any) {
		if hasIndex(path) {
			if place := placeAt(root.fields(), path); r.find(place).intact {
				places = append(places, place)
			}
		}
		fields, _ := value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			visit(childPath(path, name), fields[name])
		}
		items, _ := value.([]any)
		for index, item := range items {
			visit(itemPath(path, index), item)
		}
	}
	visit(nil, root.value)
	for _, item := range r.selectors {
		visit(item, placeAt(root.fields(), item).value)
	}
	return places
}
