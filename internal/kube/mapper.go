package kube

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// newCache makes a cache that maps each kind once. One that is limited to a namespace asks at every read, which is a third of a refresh's work.
func newCache(config *rest.Config, options cache.Options) (cache.Cache, error) {
	options.Mapper = &rememberingMapper{RESTMapper: options.Mapper}
	return cache.New(config, options)
}

type rememberingMapper struct {
	meta.RESTMapper
	known sync.Map
}

func (m *rememberingMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) > 1 {
		return m.RESTMapper.RESTMapping(kind, versions...)
	}
	key := kind.WithVersion(strings.Join(versions, ""))
	if mapping, isKnown := m.known.Load(key); isKnown {
		return mapping.(*meta.RESTMapping), nil
	}
	mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
	if err == nil {
		m.known.Store(key, mapping)
	}
	return mapping, err
}
