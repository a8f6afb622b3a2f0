package sops

import (
	"context"
	"fmt"
	"path"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// source is where a store's files are.
type source struct {
	// path is the field that names the object.
	path   string
	object v1.ObjectReference
	// folder, if set, is the only part of the object that is read.
	folder string
}

// sources lists every source that is set. A valid store has one.
func sources(settings v1.SOPSSource) []source {
	var set []source
	if settings.ConfigMap != nil {
		set = append(set, source{path: settingsPath + ".source.configMap", object: settings.ConfigMap.Reference()})
	}
	if settings.Secret != nil {
		set = append(set, source{path: settingsPath + ".source.secret", object: settings.Secret.Reference()})
	}
	if flux := settings.Flux; flux != nil {
		set = append(set, source{path: settingsPath + ".source.flux", object: flux.Reference(), folder: path.Join("/", flux.Path)[1:]})
	}
	return set
}

// read gives the encrypted files by name.
func (s source) read(ctx context.Context, credentials providers.Credentials) (map[string][]byte, error) {
	object, err := credentials.Object(ctx, s.object)
	if err != nil {
		// Not wrapped: a missing source must never pass for a missing file, which can delete a target.
		return nil, fmt.Errorf("%s: %s", s.path, err.Error())
	}
	if s.folder == "" {
		return object.Data, nil
	}
	files := map[string][]byte{}
	for name, content := range object.Data {
		if name, inside := strings.CutPrefix(name, s.folder+"/"); inside {
			files[name] = content
		}
	}
	if len(files) == 0 {
		// Nor must a folder that was moved or mistyped.
		return nil, fmt.Errorf("%s.path: %s has no file under %q", s.path, object.Reference, s.folder)
	}
	return files, nil
}
