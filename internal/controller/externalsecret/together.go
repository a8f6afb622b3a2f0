package externalsecret

import (
	"context"
	"errors"
	"slices"
)

var errWouldMix = errors.New("the target holds only a part of this generator's values, and under IfNotExists the rest would come from another run; delete the target to get all of them anew")

// completeTogether deals with values that belong together, and of which only a part was recovered. It works out the rest where that can be done.
// Otherwise all are made anew if the rest is needed, which a target that only takes further fields must refuse.
func (c *composer) completeTogether(ctx context.Context, recovered []*generatedSource) error {
	for _, source := range recovered {
		_, generator, _ := c.pipeline.Generator(ctx, c.es, source.ref)
		if generator.Together == nil || len(source.output.Data) == 0 || len(source.missing) == 0 {
			continue
		}
		if generator.Derive != nil {
			for key, value := range generator.Derive(source.output.Data) {
				if index := slices.Index(source.missing, key); index >= 0 {
					source.output.Data[key], source.missing = value, slices.Delete(source.missing, index, index+1)
				}
			}
		}
		if len(source.missing) > 0 && c.frozen && !c.es.Spec.Target.Immutable && c.targetLacksValues() {
			return source.wrap(errWouldMix)
		}
	}
	return nil
}

// targetLacksValues reports whether the target is without a field that needs a value which has not been recovered.
func (c *composer) targetLacksValues() bool {
	first, firstErr := c.render(c.outputsWithPlaceholders(0))
	second, secondErr := c.render(c.outputsWithPlaceholders(1))
	return firstErr == nil && secondErr == nil && first != nil && c.earlier.Reuse(first, second, false).Missing > 0
}
