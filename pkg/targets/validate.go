package targets

import (
	"errors"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/values"
)

// Validate reports every problem that an ExternalSecret has whatever its values are, each with its spec path.
// It repeats the CRD's rules, since an object may be older than they are or come from a file.
func Validate(es *v1.ExternalSecret) error {
	var found problems
	found.checkData(&es.Spec)
	found.checkDataFrom(&es.Spec)
	found.checkTarget(es)
	found.checkTemplate(es)
	return errors.Join(found...)
}

type problems []error

func (f *problems) add(path, message string) { *f = append(*f, errors.New(path+": "+message)) }

const noStore = "names no store: set spec.secretStoreRef.name, or the entry's sourceRef.storeRef.name"

func (f *problems) checkData(spec *v1.ExternalSecretSpec) {
	if len(spec.Data) == 0 && len(spec.DataFrom) == 0 {
		f.add("spec", "either data or dataFrom must have an entry")
	}
	firstUse := make(map[string]string, len(spec.Data))
	for i, entry := range spec.Data {
		path := fmt.Sprintf("spec.data[%d]", i)
		if values.DataStore(spec, entry).Name == "" {
			f.add(path, noStore)
		}
		other, repeated := firstUse[entry.SecretKey]
		switch {
		case entry.SecretKey == "":
			f.add(path+".secretKey", "must be set")
		case !repeated:
			firstUse[entry.SecretKey] = path
		case spec.Target.Deletion() == v1.DeletionRetain:
			// Under the other policies a repeat is a fallback for a missing secret.
			f.add(path+".secretKey", fmt.Sprintf("%s has the key %q too, which deletionPolicy Retain does not allow", other, entry.SecretKey))
		}
	}
}

func (f *problems) checkDataFrom(spec *v1.ExternalSecretSpec) {
	for i, entry := range spec.DataFrom {
		path := values.DataFromPath(i)
		store, usesStore := values.DataFromStore(spec, entry)
		if !exactlyOne(entry.Extract != nil, entry.Find != nil, !usesStore) {
			f.add(path, "set exactly one of extract, find and sourceRef.generatorRef")
		}
		if usesStore && store.Name == "" {
			f.add(path, noStore)
		}
		if !usesStore && entry.SourceRef.StoreRef != nil {
			f.add(path+".sourceRef", "set only one of storeRef and generatorRef")
		}
		for j, rewrite := range entry.Rewrite {
			if !exactlyOne(rewrite.Regexp != nil, rewrite.Transform != nil, rewrite.Merge != nil) {
				f.add(fmt.Sprintf("%s.rewrite[%d]", path, j), "set exactly one of regexp, transform and merge")
			}
		}
	}
}

func (f *problems) checkTarget(es *v1.ExternalSecret) {
	target := &es.Spec.Target
	creation := target.Creation()
	if target.Deletion() == v1.DeletionDelete && creation != v1.CreationOwner && creation != v1.CreationOrphan {
		f.add("spec.target.deletionPolicy", "Delete needs creationPolicy Owner or Orphan")
	}
	if target.Deletion() == v1.DeletionMerge && creation == v1.CreationNone {
		f.add("spec.target.deletionPolicy", "Merge cannot go with creationPolicy None")
	}
	if target.UpdatePolicy == v1.UpdateRecreate && creation != v1.CreationOwner {
		f.add("spec.target.updatePolicy", "Recreate needs creationPolicy Owner")
	}
	if ref := es.TargetReference(); target.Rollout && !ref.IsSecret() && !ref.IsConfigMap() {
		f.add("spec.target.rollout", "needs a Secret or ConfigMap as the target")
	}
	if manifest := target.Manifest; manifest != nil {
		if !exactlyOne(manifest.APIVersion != "", manifest.CapitalAPIVersion != "") {
			f.add("spec.target.manifest", "set apiVersion, in one spelling")
		}
		if !exactlyOne(manifest.Kind != "", manifest.CapitalKind != "") {
			f.add("spec.target.manifest", "set kind, in one spelling")
		}
	}
}

func (f *problems) checkTemplate(es *v1.ExternalSecret) {
	spec := es.Spec.Target.Template
	if spec == nil {
		return
	}
	if err := checkCredential(spec.Type, spec.Metadata.Annotations); err != nil {
		f.add(templatePath+".type", err.Error())
	}
	for i, entry := range spec.TemplateFrom {
		path := templateFromPath(i)
		to, err := parseDestination(entry.Target, es.TargetReference())
		if err != nil {
			f.add(path+".target", err.Error())
			continue
		}
		if spec.Type == serviceAccountTokenType && (to.isManifest() || slices.Equal(to.path, annotationsPath)) {
			f.add(path+".target", "a service-account-token Secret may not template its annotations")
		}
		if to.isManifest() && len(spec.TemplateFrom) > 1 {
			f.add(path+".target", "an entry with the target Manifest must be the only one")
		}
		if to.isManifest() && entry.ValuesDecodingStrategy != "" && entry.ValuesDecodingStrategy != v1.DecodeNone {
			f.add(path+".valuesDecodingStrategy", "cannot apply to a whole Manifest; use b64dec on single values")
		}
	}
}

func exactlyOne(conditions ...bool) bool {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count == 1
}
