package azurekv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// recoveryTimeout is how long a push waits for the vault to bring a deleted object back.
const recoveryTimeout = 20 * time.Second

// pushSettings is the spec of an entry's metadata.
type pushSettings struct {
	Tags           map[string]string `json:"tags"`
	ExpirationDate string            `json:"expirationDate"`
	ContentType    string            `json:"contentType"`
}

// expires is nil for no date. The vault keeps whole seconds.
func (s pushSettings) expires() (*time.Time, error) {
	if s.ExpirationDate == "" {
		return nil, nil
	}
	moment, err := time.Parse(time.RFC3339, s.ExpirationDate)
	if err != nil {
		return nil, errors.New("metadata.spec.expirationDate: must be a time such as 2030-12-31T20:00:00Z")
	}
	return new(moment.Truncate(time.Second)), nil
}

// content is what differs between a secret, a certificate and a key. The methods that send a request give the SDK's error.
type content interface {
	// load and loadDeleted give the object's tags.
	load(ctx context.Context) (map[string]*string, error)
	loadDeleted(ctx context.Context) (map[string]*string, error)
	// readable gives the value, or nil if the vault would not give it back.
	readable() []byte
	// set says whether the entry needs a new version, or else an update of the current one.
	set(entry providers.Entry, settings pushSettings) (needsVersion, needsUpdate bool, _ error)
	addVersion(ctx context.Context, tags map[string]*string) error
	update(ctx context.Context, tags map[string]*string) error
	restore(ctx context.Context) error
	remove(ctx context.Context) error
}

// Locate implements providers.Writer.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	at, keyErr := parseAddress(providers.Ref{Key: to.Key})
	settings, err := providers.ParseMetadata[pushSettings](to.Metadata)
	_, dateErr := settings.expires()
	return providers.Address{Secret: s.identity(at)}, cmp.Or(keyErr, err, dateErr, providers.CheckTags(settings.Tags))
}

// identity ignores the case of a name, as the vault does.
func (s *store) identity(at address) string {
	return s.host + "/" + at.kind + "/" + strings.ToLower(at.name)
}

// draft is an object of the vault, which is always pushed whole.
type draft struct {
	content                   content
	identity, notFound        string
	tags                      map[string]string
	isLive, isDeleted         bool
	settings                  pushSettings
	needsVersion, needsUpdate bool
	// pushed is kept out of errors.
	pushed []byte
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	at, err := parseAddress(providers.Ref{Key: to.Key})
	if err != nil {
		return nil, err
	}
	d := &draft{identity: s.identity(at)}
	switch at.kind {
	case certificateKind:
		d.content, d.notFound = &certificateContent{client: s.certificates, name: at.name}, "CertificateNotFound"
	case keyKind:
		d.content, d.notFound = &keyContent{client: s.keys, name: at.name}, "KeyNotFound"
	default:
		d.content, d.notFound = &secretContent{client: s.secrets, name: at.name, useAzureSDK: s.useAzureSDK}, "SecretNotFound"
	}
	tags, err := d.content.load(ctx)
	if d.isLive = err == nil; !d.isLive {
		if err = missingOr(err, d.notFound); !errors.Is(err, providers.ErrNotFound) {
			return nil, err
		}
		tags, err = d.content.loadDeleted(ctx)
		// A vault may keep nothing deleted, or a role not see it. It refuses a write over a deleted object all the same.
		if d.isDeleted = err == nil; !d.isDeleted && !isRefusal(cause(err)) {
			return nil, cause(err)
		}
	}
	d.tags = plainTags(tags)
	return d, nil
}

func isRefusal(err error) bool {
	code := storehttp.StatusOf(err).Code
	return code == http.StatusBadRequest || code == http.StatusForbidden || code == http.StatusNotFound
}

func (d *draft) State() providers.State {
	return providers.State{Exists: d.isLive || d.isDeleted, CanMark: true, Marked: d.tags[providers.MarkKey] == providers.MarkValue}
}

func (d *draft) Identity(context.Context) (string, error) { return d.identity, nil }

func (d *draft) Get(context.Context, string) ([]byte, bool, error) {
	return d.content.readable(), d.isLive || d.needsVersion, nil
}

func (d *draft) Set(_ context.Context, _ string, entry providers.Entry) (err error) {
	if d.pushed, err = entry.Value(); err == nil {
		err = providers.MergeMetadata(&d.settings, entry.Metadata)
	}
	if err == nil {
		d.needsVersion, d.needsUpdate, err = d.content.set(entry, d.settings)
	}
	return err
}

func (d *draft) Remove(string) (bool, error) {
	return false, errors.New("an object of Key Vault has no properties")
}

func (d *draft) Changed() bool {
	return d.needsVersion || d.needsUpdate || len(providers.MissingTags(d.tags, d.settings.Tags)) > 0
}

// Save sends the stored tags too, since each version has its own and an update replaces them.
func (d *draft) Save(ctx context.Context) error {
	ctx = storehttp.AsWrite(ctx)
	tags := map[string]*string{}
	for name, value := range providers.WithMark(d.tags, d.settings.Tags) {
		tags[name] = &value
	}
	if !d.needsVersion {
		return d.failure(d.content.update(ctx, tags))
	}
	if !d.isDeleted {
		return d.failure(d.content.addVersion(ctx, tags))
	}
	if err := d.failure(d.content.restore(ctx)); err != nil {
		return fmt.Errorf("recovering the deleted object: %w", err)
	}
	// The vault declines every write until the recovery is over.
	var last error
	deadline := time.Now().Add(recoveryTimeout)
	interrupted := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		last = d.failure(d.content.addVersion(ctx, tags))
		return storehttp.StatusOf(last).Code != http.StatusConflict || time.Now().After(deadline), nil
	})
	return cmp.Or(last, interrupted)
}

func (d *draft) Delete(ctx context.Context) error {
	err := d.content.remove(storehttp.AsWrite(ctx))
	if err != nil && errors.Is(missingOr(err, d.notFound), providers.ErrNotFound) {
		return nil
	}
	return d.failure(err)
}

func (d *draft) failure(err error) error {
	if err == nil {
		return nil
	}
	return providers.MaskAnswer(cause(err), d.pushed)
}
