package webhook

import (
	"context"
	"errors"
	"net/url"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

type store struct {
	settings  *v1.WebhookProvider
	namespace string
	account   string
	secrets   groups
	// origin has the scheme and host of every request.
	origin *url.URL

	client storehttp.Client
	reads  providers.Reads[string, []byte]
}

func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if jsonPathOf(s.settings) == "" {
		return s.fetch(ctx, ref)
	}
	selected, err := s.selectValue(ctx, ref)
	if err != nil {
		return nil, err
	}
	return spell(selected)
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	document, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.SplitCompact(unwrap(document))
}

func (s *store) Find(context.Context, providers.Query) (map[string][]byte, error) {
	return nil, errors.New("a webhook store cannot be searched; use extract")
}

func (s *store) Check(context.Context) error { return providers.ErrCannotCheck }

func (s *store) Close(context.Context) error {
	s.client.CloseIdleConnections()
	return nil
}
