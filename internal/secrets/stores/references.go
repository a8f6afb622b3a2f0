package stores

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// reference is an object that a provider's settings name, and the field that names it.
type reference struct {
	v1.ObjectReference
	path string
}

// references finds every Referrer in a provider's settings, so that no provider can forget to declare one.
func references(settings *v1.Provider) []reference {
	return appendReferences(nil, reflect.ValueOf(settings), "spec.provider")
}

func appendReferences(found []reference, value reflect.Value, path string) []reference {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			return appendReferences(found, value.Elem(), path)
		}
	case reflect.Slice:
		for i := 0; value.Type().Elem().Kind() != reflect.Uint8 && i < value.Len(); i++ {
			found = appendReferences(found, value.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	case reflect.Struct:
		if referrer, names := reflect.TypeAssert[v1.Referrer](value.Addr()); names && referrer.Reference().Name != "" {
			return append(found, reference{referrer.Reference(), path})
		}
		for i := range value.NumField() {
			// This runs at each sync, and most fields are not set.
			if member := value.Field(i); member.CanInterface() && member.Kind() != reflect.String && !member.IsZero() {
				name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
				found = appendReferences(found, member, strings.TrimSuffix(path+"."+name, "."))
			}
		}
	}
	return found
}

// Dependencies lists the objects that a store reads for the ExternalSecrets of a namespace.
func Dependencies(store v1.Store, namespace string) []v1.ObjectReference {
	var objects []v1.ObjectReference
	for _, ref := range references(&store.StoreSpec().Provider) {
		if ref.Namespace = cmp.Or(ref.Namespace, namespace); ref.Namespace != "" {
			objects = append(objects, ref.ObjectReference)
		}
	}
	return objects
}

// CallersDependencies lists the objects that a generator with these settings reads for an ExternalSecret of namespace.
func CallersDependencies(settings *v1.Provider, namespace string) []v1.ObjectReference {
	var objects []v1.ObjectReference
	for _, ref := range references(settings) {
		objects = append(objects, v1.ObjectReference{Kind: ref.Kind, Namespace: namespace, Name: ref.Name})
	}
	return objects
}
