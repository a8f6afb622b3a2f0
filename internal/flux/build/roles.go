package build

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"inlay.dev/inlay/internal/remote/sops"
)

// role is what kustomization files say about a file.
type role struct {
	// text says that kustomize parses it. Other files become a Secret's or ConfigMap's data byte for byte.
	text bool
	// manifest says that it holds objects or patches, and configMap that it is a ConfigMap's data.
	manifest, configMap bool
	// encrypted, if set, is the format in which it is decrypted before kustomize reads it.
	encrypted sops.Format
}

// learn takes note of the files that a kustomization file in folder names.
func (v *view) learn(folder string, content []byte) error {
	var file types.Kustomization
	if file.Unmarshal(content) != nil {
		return nil //nolint:nilerr // kustomize is about to report it, or reads it only as data.
	}
	if len(file.OpenAPI) > 0 && !v.ownsSchema {
		return errOwnSchema
	}

	//nolint:staticcheck // kustomize still follows its deprecated fields.
	v.links = v.links || len(file.Vars)+len(file.Configurations)+len(file.Crds) > 0

	var err error
	references(&file, func(reference string, added role) {
		err = cmp.Or(err, v.checkReference(reference))
		if !path.IsAbs(reference) {
			reference = path.Join(folder, reference)
		}
		known := v.roles[reference]
		v.roles[reference] = role{
			text: known.text || added.text, manifest: known.manifest || added.manifest, configMap: known.configMap || added.configMap,
			encrypted: cmp.Or(known.encrypted, added.encrypted),
		}
	})
	return err
}

// References lists all that kustomize may load for a kustomization file: paths, addresses and inline documents.
func References(file *types.Kustomization) (all []string) {
	references(file, func(reference string, _ role) {
		if reference != "" {
			all = append(all, reference)
		}
	})
	return all
}

// references visits all that kustomize may load for a file: paths, addresses and inline documents.
func references(file *types.Kustomization, visit func(string, role)) {
	//nolint:staticcheck // kustomize still follows its deprecated fields.
	bases, merges, jsonPatches := file.Bases, file.PatchesStrategicMerge, file.PatchesJson6902
	parsed := slices.Concat(file.Resources, bases, file.Components, file.Crds, file.Configurations,
		file.Generators, file.Transformers, file.Validators, []string{file.OpenAPI["path"]})
	for _, patch := range merges {
		parsed = append(parsed, string(patch))
	}
	for _, patch := range jsonPatches {
		parsed = append(parsed, patch.Path)
	}
	for _, replacement := range file.Replacements {
		parsed = append(parsed, replacement.Path)
	}
	for _, reference := range parsed {
		visit(reference, role{text: true, manifest: true})
	}
	for _, patch := range file.Patches {
		visit(patch.Path, role{text: true, manifest: true, encrypted: formatOfKey(patch.Path)})
	}
	for _, generator := range file.ConfigMapGenerator {
		// A ConfigMap is no place for a secret, so its files stay encrypted.
		generatorFiles(generator.KvPairSources, func(reference string, added role) { visit(reference, role{text: added.text, configMap: true}) })
	}
	for _, generator := range file.SecretGenerator {
		generatorFiles(generator.KvPairSources, visit)
	}
}

func generatorFiles(sources types.KvPairSources, visit func(string, role)) {
	for _, entry := range sources.FileSources {
		key, name, named := strings.Cut(entry, "=")
		if !named {
			name = key
		}
		visit(name, role{encrypted: formatOfKey(key)})
	}
	for _, name := range append(sources.EnvSources, sources.EnvSource) {
		format := formatOfKey(name)
		if format == sops.Binary {
			format = sops.Dotenv
		}
		visit(name, role{text: true, encrypted: format})
	}
}
