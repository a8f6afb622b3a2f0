package targets

import (
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// Render pays for Plan too, whose work grows with the fields of the target: each gets a path, an id that spells the path out, and a hash.

// position is how deep a field lies, and how long its id is.
type position struct{ depth, idLength float64 }

func (p position) below(step fieldpath.Step) position {
	// An item's id is a hash.
	const itemIDLength = 66
	if step.IsItem() {
		return position{p.depth + 1, p.idLength + itemIDLength + float64(len(step.Selector))}
	}
	return position{p.depth + 1, p.idLength + float64(len(step.Key))}
}

func (p position) cost(fields float64) budget.Cost {
	return budget.Cost{Bytes: fields * (200 + 24*p.depth + p.idLength), Steps: fields * (8 + p.depth + p.idLength/32)}
}

// writeCost is that of putting value at path in the draft.
func (d *draft) writeCost(path fieldpath.Path, value any) (total budget.Cost) {
	// The padding before an index is in no template's output, so nothing else has paid for it.
	const bytesPerPadding = 200
	var at position
	var node any = d.object.Object
	for _, step := range path {
		at = at.below(step)
		list, _ := node.([]any)
		if padding := float64(step.Index - len(list)); padding > 0 {
			total = total.Plus(at.cost(padding)).Plus(budget.Cost{Bytes: bytesPerPadding * padding})
		}
		if step.Selector != "" {
			// The list is searched several times for each step of the path.
			total.Steps += float64(len(list)+len(step.Selector)) * float64(len(path))
		}
		if node, _ = (fieldpath.Path{{}, step}).Get(map[string]any{"": node}); node == nil && d.isFree(path) {
			total = total.Plus(at.cost(1))
		}
	}
	if fields, _ := value.(map[string]any); d.isFree(path) {
		// The log of writes spells each start of each path.
		total.Steps += float64(1+len(fields)) * at.depth * (at.depth + at.idLength/16) / 2
	}
	return total.Plus(valueCost(at, value))
}

// valueCost leaves out the strings, which were paid for when they were read or printed.
func valueCost(at position, value any) budget.Cost {
	total := at.cost(1)
	fields, _ := value.(map[string]any)
	for key, child := range fields {
		total = total.Plus(valueCost(at.below(fieldpath.Step{Key: key}), child))
	}
	items, _ := value.([]any)
	for _, item := range items {
		total = total.Plus(valueCost(at.below(fieldpath.Step{IsIndex: true}), item))
	}
	return total
}
