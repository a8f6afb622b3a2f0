package storehttp

import (
	"context"
	"io"
	"net/http"
)

type streamKey struct{}

// AsStream marks a GET whose answer goes on, as a watch's does. It is sent once.
// The caller must bound its time by ctx, and the size of each part that it reads.
func AsStream(ctx context.Context) context.Context { return context.WithValue(ctx, streamKey{}, true) }

func isStream(ctx context.Context) bool { return ctx.Value(streamKey{}) != nil }

func (t *transport) stream(request *http.Request) (*http.Response, error) {
	ctx, used := request.Context(), t.current.Load()
	if err := t.throttle.wait(ctx); err != nil {
		return nil, err
	}
	request = request.Clone(ctx)
	SetUserAgent(request)
	response, err := used.client.Transport.RoundTrip(request)
	report(request, response)
	t.throttle.obey(response)
	if err != nil {
		t.reconnect(used)
		return nil, describe(ctx, Cause(err), t.options.SecretAddress)
	}
	if response.StatusCode != http.StatusOK {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxResponseSize)
	}
	response.Body = streamBody{response.Body, func() { t.release(used) }}
	return response, nil
}

type streamBody struct {
	io.ReadCloser
	release func()
}

func (b streamBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
