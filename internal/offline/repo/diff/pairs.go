package diff

import (
	"regexp"
	"slices"

	"inlay.dev/inlay/internal/offline/repo"
)

// hashSuffix matches what kustomize adds to the name of a generated ConfigMap or Secret.
var hashSuffix = regexp.MustCompile(`-[24-9bcdfghkmt]{10}$`)

// key is what two objects must share to count as one.
type key struct{ id, owner, writer repo.ID }

func byName(object *repo.Object) key { return key{id: object.Key()} }

// byOwner tells apart the copies of an object that several Kustomizations apply, or several ExternalSecrets write.
func byOwner(object *repo.Object) key {
	found := key{id: object.Key(), owner: object.Owner.Definition.Key()}
	if object.ExternalSecret != nil {
		found.writer = object.ExternalSecret.Key()
	}
	return found
}

func withoutHash(object *repo.Object) key {
	found := byOwner(object)
	if found.id.Group == "" && (found.id.Kind == "ConfigMap" || found.id.Kind == "Secret") {
		found.id.Name = hashSuffix.ReplaceAllString(found.id.Name, "-")
	}
	return found
}

// pair gives, for each object of head, the one of base that it continues, and then those of base that head is known to lack.
func pair(base, head side) (earlier map[*repo.Object]*repo.Object, gone []*repo.Object) {
	earlier, gone = map[*repo.Object]*repo.Object{}, slices.Clone(base.objects)
	match := func(keyOf func(*repo.Object) key) {
		free := map[key][]*repo.Object{}
		for _, object := range head.objects {
			if earlier[object] == nil {
				found := keyOf(object)
				free[found] = append(free[found], object)
			}
		}
		gone = slices.DeleteFunc(gone, func(object *repo.Object) bool {
			found := keyOf(object)
			if len(free[found]) == 0 {
				return false
			}
			earlier[free[found][0]], free[found] = object, free[found][1:]
			return true
		})
	}
	match(byOwner)
	gone = slices.DeleteFunc(gone, func(object *repo.Object) bool { return !head.knowsOf(object) })
	match(byName)
	match(withoutHash)
	return earlier, gone
}

// changed compares two objects that are paired. It reports false if nothing happens.
func (s side) changed(earlier, object *repo.Object) (Change, bool) {
	change := whole(Changed, object)
	change.Object, change.Fields = nil, compareFields(withoutChartNoise(earlier), withoutChartNoise(object))
	switch {
	case earlier.Key() != object.Key():
		change.Replaces = earlier.ID().Name
		change.Fields = slices.DeleteFunc(change.Fields, func(field Field) bool { return field.Path == "metadata.name" })
	case earlier.ExternalSecret == nil && byOwner(earlier).owner != byOwner(object).owner:
		// The old owner prunes it, unless the new one happens to apply it first.
		change.MovedFrom, change.Recreated = earlier.Owner.ID.String(), s.keeps(earlier) == ""
	}
	return change, len(change.Fields) > 0 || change.Replaces+change.MovedFrom != ""
}

// otherOwner says who still has an object that one of its owners gives up.
func (s side) otherOwner(object *repo.Object) string {
	for _, other := range s.byID[object.Key()] {
		if byOwner(other).writer == byOwner(object).writer {
			return other.Owner.ID.String() + " has it too"
		}
	}
	return ""
}
