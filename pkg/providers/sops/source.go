package sops

import (
	"context"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// source is where a store's files are.
type source struct {
	// path is the field that names the object.
	path   string
	object v1.ObjectReference
}

// sources lists every source that is set. A valid store has one.
func sources(settings v1.SOPSSource) []source {
	var set []source
	if settings.ConfigMap != nil {
		set = append(set, source{settingsPath + ".source.configMap", settings.ConfigMap.Reference()})
	}
	if settings.Secret != nil {
		set = append(set, source{settingsPath + ".source.secret", settings.Secret.Reference()})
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
	return object.Data, nil
}
