package gcpsm

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"net/http"
	"strings"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const maxValueSize = 64 << 10

// Locate implements providers.Writer.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	settings, err := providers.ParseMetadata[pushSettings](to.Metadata)
	if !secretID.MatchString(to.Key) {
		err = errKey
	}
	secret := strings.Join([]string{"gcpsm", cmp.Or(s.settings.ProjectID, s.account), s.settings.Location, to.Key}, " ")
	return providers.Address{Secret: secret, Part: to.Property}, cmp.Or(err, settings.validate())
}

// draft is a secret with its newest enabled version.
type draft struct {
	providers.TextDraft
	store      *store
	parent, id string
	// stored is nil if the secret does not exist.
	stored     *secretmanagerpb.Secret
	settings   pushSettings
	properties *providers.PropertyList
	// With the latest version retired, readers get no value until there is a new one, even an equal one.
	latestRetired, isSet bool
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	if !secretID.MatchString(to.Key) {
		return nil, errKey
	}
	parent, err := s.parent(ctx)
	if err != nil {
		return nil, err
	}
	d := &draft{store: s, parent: parent, id: to.Key}
	d.stored, err = s.service.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: d.name()})
	d.properties = providers.NewPropertyList(d.stored.GetAnnotations()[providers.PropertiesKey])
	var value providers.Versioned
	if err == nil {
		value, err = s.access(ctx, d.name(), "latest")
	}
	if d.latestRetired = isRetired(err); d.latestRetired {
		value, err = s.newestEnabled(ctx, d.name())
	}
	if err = missingOr(err); errors.Is(err, providers.ErrNotFound) || errors.Is(err, errAllRetired) {
		return d, nil
	}
	d.TextDraft = providers.NewTextDraft(value.Content, true)
	return d, err
}

func (d *draft) name() string { return d.parent + "/secrets/" + d.id }

func (d *draft) State() providers.State {
	return providers.State{Exists: d.stored != nil, CanMark: true, Marked: d.stored.GetLabels()[providers.MarkKey] == providers.MarkValue, Properties: d.properties}
}

// Identity has the project's number, however the store names it.
func (d *draft) Identity(context.Context) (string, error) { return d.stored.GetName(), nil }

func (d *draft) Set(ctx context.Context, part string, entry providers.Entry) error {
	d.isSet = true
	return cmp.Or(providers.MergeMetadata(&d.settings, entry.Metadata), d.TextDraft.Set(ctx, part, entry), providers.CheckSize(d.Bytes(), maxValueSize))
}

func (d *draft) needsVersion() bool { return d.TextDraft.Changed() || d.latestRetired && d.isSet }

func (d *draft) Changed() bool {
	labels, annotations := d.settings.merge(d.stored)
	return d.needsVersion() || !maps.Equal(labels, providers.WithMark(d.stored.GetLabels())) || !maps.Equal(annotations, d.stored.GetAnnotations())
}

// Save adds the version last, since only the other requests can notice another writer.
func (d *draft) Save(ctx context.Context) (err error) {
	ctx = storehttp.AsWrite(ctx)
	labels, annotations := d.settings.merge(d.stored)
	isAsNamed := maps.Equal(labels, d.stored.GetLabels()) && maps.Equal(annotations, d.stored.GetAnnotations())
	maps.Copy(annotations, d.properties.Tags())
	switch {
	case d.stored == nil:
		secret := d.settings.newSecret(d.store.settings.Location != "")
		secret.Labels, secret.Annotations = labels, annotations
		_, err = d.store.service.CreateSecret(ctx, &secretmanagerpb.CreateSecretRequest{Parent: d.parent, SecretId: d.id, Secret: secret})
	case !isAsNamed || d.properties.Changed():
		_, err = d.store.service.UpdateSecret(ctx, &secretmanagerpb.UpdateSecretRequest{
			Secret:     &secretmanagerpb.Secret{Name: d.name(), Etag: d.stored.GetEtag(), Labels: labels, Annotations: annotations},
			UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"labels", "annotations"}},
		})
		// Roles for External Secrets Operator may allow no update. A property that the list lacks is only better protected.
		if isAsNamed && storehttp.StatusOf(err).Code == http.StatusForbidden {
			err = nil
		}
	}
	if err == nil && d.needsVersion() {
		sum := int64(crc32.Checksum(d.Bytes(), crc32.MakeTable(crc32.Castagnoli)))
		_, err = d.store.service.AddSecretVersion(ctx,
			&secretmanagerpb.AddSecretVersionRequest{Parent: d.name(), Payload: &secretmanagerpb.SecretPayload{Data: d.Bytes(), DataCrc32C: &sum}})
	}
	return d.failure(err)
}

func (d *draft) Delete(ctx context.Context) error {
	err := d.store.service.DeleteSecret(storehttp.AsWrite(ctx), &secretmanagerpb.DeleteSecretRequest{Name: d.name(), Etag: d.stored.GetEtag()})
	if errors.Is(missingOr(err), providers.ErrNotFound) {
		return nil
	}
	return d.failure(err)
}

func (d *draft) failure(err error) error {
	status := storehttp.StatusOf(err)
	if status.Reason == "ALREADY_EXISTS" || status.Reason == "FAILED_PRECONDITION" && strings.Contains(strings.ToLower(status.Message), "etag") {
		return providers.ErrConflict
	}
	return providers.MaskAnswer(cause(err), d.Bytes())
}
