package repo

import "inlay.dev/inlay/internal/offline/render"

// checkSelectors refuses a selector with a null, in the object or in the document that it was built from.
func (o *Object) checkSelectors() error {
	return render.CheckBuiltSelectors(o.Real, func() any {
		position := o.origin()
		if file := o.loader.parsedFile(position.File); file != nil {
			for _, document := range file.objects() {
				if document.Position.Line == position.Line {
					return document.Object["spec"]
				}
			}
		}
		return nil
	})
}
