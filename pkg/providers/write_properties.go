package providers

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
)

// PropertiesKey is the tag, annotation or metadata in which a secret has its PropertyList, beside its mark.
const PropertiesKey = "inlay-properties"

const (
	listPrefix = "1:"
	// maxListLength is that of a tag in AWS. It has room for 63 names.
	maxListLength, nameLength = 256, 4
	// tooMany takes the place of a list that would be longer.
	tooMany = "many"
)

// PropertyList says which properties of a secret PushSecrets have written, which the mark does not tell.
// It is kept with the secret, so that it outlasts a cluster. It has a short hash of each name, since tags allow few characters.
type PropertyList struct{ stored, next string }

// NewPropertyList takes what a secret has under PropertiesKey.
func NewPropertyList(stored string) *PropertyList { return &PropertyList{stored, stored} }

// Exists is false for a secret of External Secrets Operator or of an earlier release, and for one with too many properties.
func (l *PropertyList) Exists() bool { return strings.HasPrefix(l.stored, listPrefix) }

// Has goes by the list as it was loaded.
func (l *PropertyList) Has(name string) bool {
	hash := hashName(name)
	for rest := strings.TrimPrefix(l.stored, listPrefix); l.Exists() && len(rest) >= nameLength; rest = rest[nameLength:] {
		if strings.HasPrefix(rest, hash) {
			return true
		}
	}
	return false
}

// Set replaces the list. It starts none that would be empty or too long.
func (l *PropertyList) Set(names []string) {
	var hashes []string
	for _, name := range names {
		hashes = append(hashes, hashName(name))
	}
	slices.Sort(hashes)
	if l.next = listPrefix + strings.Join(hashes, ""); len(l.next) > maxListLength {
		l.next = tooMany
	}
	if !l.Exists() && (len(names) == 0 || l.next == tooMany) {
		l.next = l.stored
	}
}

// Changed reports whether Save must write the list.
func (l *PropertyList) Changed() bool { return l.next != l.stored }

// Tags gives what Save stores. It is empty if there is no list.
func (l *PropertyList) Tags() map[string]string {
	if l.next == "" {
		return nil
	}
	return map[string]string{PropertiesKey: l.next}
}

func hashName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:nameLength]
}
