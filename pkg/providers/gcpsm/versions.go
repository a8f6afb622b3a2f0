package gcpsm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"strconv"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/api/iterator"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

var (
	retiredState  = regexp.MustCompile(`(DISABLED|DESTROYED) state`)
	errAllRetired = errors.New("every version is disabled or destroyed")
)

func (s *store) value(ctx context.Context, secret, version string) (none providers.Versioned, _ error) {
	if version != "" && !secretID.MatchString(version) {
		return none, fmt.Errorf("the version %q is not a number, an alias or latest", version)
	}
	value, err := s.access(ctx, secret, cmp.Or(version, "latest"))
	if version == "" && s.settings.SecretVersionSelectionPolicy == v1.GCPSMLatestOrFetch && isRetired(err) {
		return s.newestEnabled(ctx, secret)
	}
	return value, missingOr(err)
}

// isRetired reports whether a version is disabled or destroyed.
func isRetired(err error) bool {
	status := storehttp.StatusOf(err)
	return status.Reason == "FAILED_PRECONDITION" && retiredState.MatchString(status.Message)
}

func (s *store) newestEnabled(ctx context.Context, secret string) (none providers.Versioned, _ error) {
	// The service lists the newest first.
	request := &secretmanagerpb.ListSecretVersionsRequest{Parent: secret, Filter: "state:ENABLED", PageSize: 1}
	version, err := s.service.ListSecretVersions(ctx, request).Next()
	if errors.Is(err, iterator.Done) {
		return none, errAllRetired
	} else if err != nil {
		return none, fmt.Errorf("looking for an enabled version: %w", cause(err))
	}
	number := path.Base(version.GetName())
	if _, err := strconv.Atoi(number); err != nil {
		return none, errUnreadable
	}
	value, err := s.access(ctx, secret, number)
	return value, cause(err)
}

func (s *store) access(ctx context.Context, secret, version string) (none providers.Versioned, _ error) {
	answer, err := s.service.AccessSecretVersion(ctx, &secretmanagerpb.AccessSecretVersionRequest{Name: secret + "/versions/" + version})
	switch payload := answer.GetPayload(); {
	case err != nil:
		return none, err
	case payload == nil:
		return none, errUnreadable
	case payload.DataCrc32C != nil && payload.GetDataCrc32C() != int64(crc32.Checksum(payload.GetData(), crc32.MakeTable(crc32.Castagnoli))):
		return none, errors.New("the value does not match its checksum")
	default:
		_, number := path.Split(answer.GetName())
		return providers.Versioned{Content: payload.GetData(), Version: number}, nil
	}
}
