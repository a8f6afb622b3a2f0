package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// checkTimeout ends the wait for STS in a network that lets no request reach it.
const checkTimeout = 5 * time.Second

// service is Secrets Manager or Parameter Store.
type service interface {
	value(ctx context.Context, name, version string) (providers.Versioned, error)
	tags(ctx context.Context, name string) (map[string]string, error)
	find(ctx context.Context, finder *finder) error
	// holdsAny reports whether there is a secret under a path.
	holdsAny(ctx context.Context, path string) (bool, error)
	// hasOwnEndpoint reports whether the operator has moved the service to another address.
	hasOwnEndpoint() bool
	writer
}

type store struct {
	session *awsauth.Session
	service service
	prefix  string
	config  providers.Config
	reads   providers.Reads[read, providers.Versioned]
}

// read is what one request asks for.
type read struct {
	name, version string
	tags          bool
}

// Get implements providers.Reader.
func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	document, err := s.read(ctx, read{name: s.prefix + ref.Key, version: ref.Version, tags: ref.Metadata})
	if err != nil || ref.Property == "" {
		return document, err
	}
	if value, found := providers.Property(document, ref.Property); found {
		return value, nil
	}
	return nil, fmt.Errorf("the secret has no property %q", ref.Property)
}

// Extract implements providers.Reader.
func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	document, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(document)
}

func (s *store) read(ctx context.Context, what read) ([]byte, error) {
	if what.tags {
		tags, err := s.shared(ctx, what)
		return tags.Content, err
	}
	return providers.ReadVersioned(ctx, what.name, what.version, func(version string) (providers.Versioned, error) {
		return s.shared(ctx, read{name: what.name, version: version})
	})
}

func (s *store) shared(ctx context.Context, what read) (providers.Versioned, error) {
	document, err := s.reads.Do(ctx, what, func(ctx context.Context) (document providers.Versioned, _ error) {
		if !what.tags {
			return s.service.value(ctx, what.name, what.version)
		}
		tags, err := s.service.tags(ctx, what.name)
		if err == nil {
			document.Content, err = json.Marshal(tags)
		}
		return document, err
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", what.name, err)
	}
	return document, err
}

// Check implements providers.Client. It proves the identity, and says nothing of its rights.
func (s *store) Check(ctx context.Context) error {
	credentials, err := s.session.Credentials(ctx)
	if err != nil || credentials.CanExpire {
		// Only AWS issues credentials that expire.
		return err
	}
	tokens := s.session.STS()
	if s.service.hasOwnEndpoint() && tokens.Options().BaseEndpoint == nil {
		return fmt.Errorf("%w: its service has an endpoint of its own, and STS has none", providers.ErrCannotCheck)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if _, err = tokens.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}); err == nil {
		return nil
	}
	if err = s.session.Failure(err); hasCode(err, "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken") {
		return fmt.Errorf("%s.auth: the access key does not work: %w", settingsPath, err)
	}
	// Reading with an access key needs no STS, which a private network may not reach.
	return fmt.Errorf("%w: STS does not confirm the access key", providers.ErrCannotCheck)
}

// Close implements providers.Client.
func (s *store) Close(context.Context) error {
	s.session.Close()
	return nil
}

func hasCode(err error, codes ...string) bool {
	return slices.Contains(codes, storehttp.StatusOf(err).Reason)
}
