package diff

import (
	"maps"

	"inlay.dev/inlay/internal/offline/repo"
)

// OnlyImages narrows changes to those of images.
func OnlyImages(changes []Change, base, head []*repo.Unit) (narrowed []Change) {
	before, after, done := imagesOf(base), imagesOf(head), map[repo.ID]bool{}
	for _, change := range changes {
		old, now := map[string]any{"images": before[change.ID]}, map[string]any{"images": after[change.ID]}
		fields := compareFields(old, now)
		if len(fields) == 0 || done[change.ID] {
			continue
		}
		switch done[change.ID] = true; change.Action {
		case Added:
			change.Object = shown(now).(map[string]any)
		case Removed:
			change.Object = shown(old).(map[string]any)
		default:
			change.Fields = fields
		}
		narrowed = append(narrowed, change)
	}
	return narrowed
}

func imagesOf(units []*repo.Unit) map[repo.ID]map[string]any {
	all, objects := map[repo.ID]map[string]any{}, repo.Objects(units)
	for _, unit := range units {
		objects = append(objects, unit.Partial()...)
	}
	for _, object := range objects {
		id := object.ID()
		if all[id] == nil {
			all[id] = map[string]any{}
		}
		maps.Copy(all[id], repo.Images(id, object.Comparable()))
	}
	return all
}
