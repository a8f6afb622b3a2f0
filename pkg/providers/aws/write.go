package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/pkg/providers"
)

// defaultDescription is External Secrets Operator's.
const defaultDescription = "secret '" + providers.MarkKey + ":" + providers.MarkValue + "'"

// writer is the part of a service that pushes. A name has the store's prefix.
type writer interface {
	// locate gives an address that holds within one account and region.
	locate(name string, to providers.Destination) (providers.Address, error)
	load(ctx context.Context, name string, config providers.Config) (providers.Draft, error)
}

// Locate implements providers.Writer.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	settings, account := s.config.Spec.Provider.AWS, s.config.Account()
	if role, err := arn.Parse(settings.Role); err == nil {
		account = role.AccountID
	}
	address, err := s.service.locate(s.prefix+to.Key, to)
	address.Secret = strings.Join([]string{string(settings.Service), account, s.session.Config.Region, address.Secret}, " ")
	return address, err
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	return s.service.load(ctx, s.prefix+to.Key, s.config)
}

// writeFailure explains the error of a write, which may be nil. A ValidationException quotes the value.
func writeFailure(session *awsauth.Session, err error, values ...[]byte) error {
	if err == nil {
		return nil
	}
	if err = session.Failure(err); hasCode(err, "ResourceExistsException", "ParameterAlreadyExists") {
		return providers.ErrConflict
	}
	return providers.MaskAnswer(err, values...)
}

func tagList[Tag any](tags map[string]string, newTag func(key, value *string) Tag) (list []Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, newTag(&key, new(tags[key])))
	}
	return list
}

// optional gives nil for an empty text.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
