package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Name is an object's name in a message: Kind/namespace/name, or Kind/name.
type Name struct{ Kind, Namespace, Name string }

func (n Name) String() string {
	if n.Namespace == "" {
		return n.Kind + "/" + n.Name
	}
	return n.Kind + "/" + n.Namespace + "/" + n.Name
}

// Names are the objects that messages speak of. Masking a name for what it shares with a value would hint at the value.
type Names struct {
	// whole has each Kind/namespace/name, and parts each namespace or name that is shown as another text.
	whole, parts aliases
}

// Add makes an object known. shown differs from actual where a value went into the name.
func (n *Names) Add(actual, shown Name) {
	if n.whole == nil {
		n.whole, n.parts = aliases{}, aliases{}
	}
	n.whole[actual.String()] = shown.String()
	if actual != shown {
		n.whole[shown.String()] = shown.String()
	}
	for part, alias := range map[string]string{actual.Namespace: shown.Namespace, actual.Name: shown.Name} {
		if part != alias && part != "" {
			n.parts[part] = alias
		}
	}
}

// Show gives a Kind/namespace/name as messages have it.
func (n *Names) Show(name string) string { return cmp.Or(n.whole[name], name) }

// aliases maps names to what is shown for them.
type aliases map[string]string

type mention struct {
	start, end int
	shown      string
}

// in finds, from left to right, the names that are not part of a longer one.
func (a aliases) in(text string) []mention {
	var all []mention
	for name, shown := range a {
		for from := 0; ; from++ {
			index := strings.Index(text[from:], name)
			if index < 0 {
				break
			}
			from += index
			end := from + len(name)
			if !inName(text, from-1) && !inName(text, end) && (!strings.HasPrefix(text[end:], ".") || !inName(text, end+1)) {
				all = append(all, mention{from, end, shown})
			}
		}
	}
	slices.SortFunc(all, func(a, b mention) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var apart []mention
	for _, next := range all {
		if len(apart) == 0 || apart[len(apart)-1].end <= next.start {
			apart = append(apart, next)
		}
	}
	return apart
}

func (a aliases) replace(text string) string {
	for _, found := range slices.Backward(a.in(text)) {
		text = text[:found.start] + found.shown + text[found.end:]
	}
	return text
}

func inName(text string, i int) bool {
	return inWord(text, i) || i >= 0 && i < len(text) && ('A' <= text[i] && text[i] <= 'Z' || text[i] == '-')
}
