package externalsecret

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/targets"
)

// inputsFingerprint is the same for as long as rendering again could change only what is salted, random, dated or generated.
// The values that a sync kept count as inputs.
func (p *pass) inputsFingerprint(record *targets.Record, read inputs, sync *v1.LastSync) string {
	parts := [][]byte{[]byte(p.described().Content), []byte(p.options.Delimiters.Left), []byte(p.options.Delimiters.Right)}
	parts = appendEntries(parts, targets.UsedValues(targets.Input{ExternalSecret: p.es, Values: read.Data, Templates: read.Templates, Delimiters: p.options.Delimiters}))
	for _, source := range p.sources {
		if values := (history{sync: sync}).generated(source.name); values != nil && values.Kept {
			parts = appendEntries(parts, source.output.Data)
		}
	}
	return record.Fingerprint(p.appendTemplates(parts, read)...)
}

// compareInputs reports whether the inputs are those of the last sync, if that is known.
func (c *composer) compareInputs() (same, known bool) {
	key, stored := c.options.FingerprintKey, c.history.fingerprints
	if c.edits.Content {
		return false, true
	}
	if record := targets.ParseRecord(key, stored.Target); record != nil && strings.HasPrefix(stored.Inputs, record.Prefix()) {
		return stored.Inputs == c.inputsFingerprint(record, c.read, c.history.sync), true
	}

	// The first stored format covered the generated values too, and the ExternalSecret's identity.
	data, err := c.read.With(c.outputs())
	if err != nil || !key.Made(stored.Inputs) || c.live.Live == nil {
		return false, false
	}
	writer := c.history.of
	parts := [][]byte{
		[]byte(writer.UID), []byte(writer.Status.SyncedResourceVersion), []byte(c.options.Delimiters.Left), []byte(c.options.Delimiters.Right),
		targets.Format1Metadata(writer, c.live.Live),
	}
	same = stored.Inputs == key.Of(c.appendTemplates(appendEntries(parts, data), c.read)...)
	// After a restore it differs although the inputs may not. An intact target shows that there has been none.
	lacks := slices.ContainsFunc(c.sources, func(source *generatedSource) bool { return len(source.missing) > 0 })
	return same, same || c.live.intact && !lacks && !c.edits.Any
}

func (p *pass) appendTemplates(parts [][]byte, read inputs) [][]byte {
	for _, ref := range targets.TemplateSources(p.es) {
		parts = appendEntries(parts, usedTemplates(p.es, ref, read.Templates[ref]))
	}
	return parts
}

// usedTemplates leaves out the keys of a shared source that only others use.
func usedTemplates(es *v1.ExternalSecret, ref v1.ObjectReference, source map[string][]byte) map[string][]byte {
	used := map[string][]byte{}
	for _, entry := range es.Spec.Target.Template.TemplateFrom {
		named := entry.ConfigMap
		if ref.Kind == v1.SecretKind {
			named = entry.Secret
		}
		if named != nil && named.Name == ref.Name {
			for _, item := range named.Items {
				used[item.Key] = source[item.Key]
			}
		}
	}
	return used
}

func appendEntries(parts [][]byte, entries map[string][]byte) [][]byte {
	parts = append(parts, []byte(strconv.Itoa(len(entries))))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		parts = append(parts, []byte(key), entries[key])
	}
	return parts
}
