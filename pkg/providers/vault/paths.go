package vault

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// engine turns the keys that users write into the paths of a KV engine.
type engine struct {
	// mount is empty if each key starts with its own.
	mount     string
	versioned bool
}

// location is a secret or a folder in an engine.
type location struct {
	mount, name string
	versioned   bool
}

// checkPath refuses the one thing that could lead out of a path's prefix. All other text is escaped when it is sent.
func checkPath(text string) error {
	if slices.Contains(strings.Split(text, "/"), "..") {
		return fmt.Errorf("%q may not have a .. segment", text)
	}
	return nil
}

// secret locates a remoteRef's key, which may repeat the mount.
func (e engine) secret(key string, forMetadata bool) (location, error) {
	if rest, repeats := strings.CutPrefix(key, e.mount+"/"); repeats && e.mount != "" {
		if key = rest; e.versioned {
			key = strings.TrimPrefix(key, "data/")
		}
	}
	found, err := e.locate(key, forMetadata)
	if err == nil && path.Join("/", found.name) == "/" {
		err = errors.New("the key names no secret inside a mount")
	}
	return found, err
}

// locate finds the mount. In a key for metadata, /metadata/ ends it as /data/ does.
func (e engine) locate(key string, forMetadata bool) (location, error) {
	found := location{mount: e.mount, name: key, versioned: e.versioned}
	if err := checkPath(key); err != nil || e.mount != "" {
		return found, err
	}

	key = strings.TrimLeft(key, "/")
	separator := "/"
	if e.versioned && strings.Contains(key, "/data/") {
		separator = "/data/"
	}
	if mount, _, has := strings.Cut(key, "/metadata/"); has && e.versioned && forMetadata && !strings.Contains(mount+"/", "/data/") {
		separator = "/metadata/"
	}
	found.mount, found.name, _ = strings.Cut(key, separator)
	switch {
	case found.mount == "":
		return found, errors.New("the store has no path, so the key or find.path must start with a mount")
	case !e.versioned && strings.Contains(path.Join("/", key), "/auth/token/lookup"):
		// Any path can be read here, and this one would hand the store's token to whoever may use the store.
		return found, errors.New("the store's own token cannot be read")
	}
	return found, nil
}

func (l location) child(name string) (location, error) {
	l.name += "/" + name
	return l, checkPath(name)
}

func (l location) dataPath() string { return l.under("data") }

func (l location) metadataPath() string { return l.under("metadata") }

func (l location) under(section string) string {
	if !l.versioned {
		section = ""
	}
	return strings.TrimPrefix(path.Join("/", l.mount, section, l.name), "/")
}
