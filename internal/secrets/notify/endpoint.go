package notify

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/plaintext"
)

const (
	maxBodySize = 64 << 10
	readTimeout = 5 * time.Second
)

// endpoint knows of no ExternalSecret, so its answers cannot tell which keys exist.
type endpoint struct {
	token TokenFile
	store func(context.Context, []Change) error
	// logging keeps senders from filling the log.
	logging rate.Sometimes
}

// NewServer serves POST /refresh. It answers 202 once store has kept the changes.
func NewServer(token TokenFile, store func(context.Context, []Change) error, registry prometheus.Registerer) *http.Server {
	requests := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "inlay_refresh_requests_total", Help: "How many requests the refresh endpoint has answered.",
	}, []string{"code"})
	routes := http.NewServeMux()
	routes.Handle("POST /refresh", &endpoint{token: token, store: store, logging: rate.Sometimes{Interval: time.Minute}})
	return &http.Server{
		Handler:     promhttp.InstrumentHandlerCounter(requests, routes),
		ReadTimeout: readTimeout, WriteTimeout: readTimeout + 2*storeTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: maxBodySize,
	}
}

func (e *endpoint) ServeHTTP(answer http.ResponseWriter, request *http.Request) {
	gridType := request.Header.Get(eventGridHeader)
	isHandshake := strings.EqualFold(gridType, eventGridHandshake)
	// Event Grid promises a subscription's headers only for deliveries. The handshake changes and tells nothing.
	if needsToken := !isHandshake || request.Header.Get("Authorization") != ""; needsToken && !e.admits(request) {
		answer.Header().Set("WWW-Authenticate", "Bearer")
		refuseUnread(answer, "the bearer token is missing or wrong", http.StatusUnauthorized)
		return
	}
	body, err := readBody(answer, request)
	if _, isLarge := errors.AsType[*http.MaxBytesError](err); isLarge {
		refuseUnread(answer, "the body is larger than 64 KiB", http.StatusRequestEntityTooLarge)
		return
	}
	switch {
	case err != nil:
		refuseUnread(answer, "the body could not be read", http.StatusBadRequest)
	case isHandshake:
		shakeHands(answer, body)
	case gridType != "":
		e.accept(answer, request, body, parseEvents)
	default:
		e.accept(answer, request, body, parseRequest)
	}
}

func (e *endpoint) admits(request *http.Request) bool {
	admitted, err := e.token.admits(request)
	if err != nil {
		e.logging.Do(func() { log.Log.Error(err, "--refresh-token-file cannot be used, so every notification is refused") })
	}
	return admitted
}

func (e *endpoint) accept(answer http.ResponseWriter, request *http.Request, body []byte, parse func([]byte, string) ([]Change, error)) {
	changes, err := parse(body, request.URL.Query().Get("store"))
	if err != nil {
		http.Error(answer, err.Error(), http.StatusBadRequest)
		return
	}
	if len(changes) > 0 {
		err = e.store(request.Context(), changes)
	}
	if err != nil {
		e.logging.Do(func() { log.Log.Error(err, "a notification could not be stored") })
		answer.Header().Set("Retry-After", "1")
		http.Error(answer, "the notification could not be stored; send it again", http.StatusServiceUnavailable)
		return
	}
	answer.WriteHeader(http.StatusAccepted)
}

func shakeHands(answer http.ResponseWriter, body []byte) {
	agreement, err := answerHandshake(body)
	if err != nil {
		http.Error(answer, err.Error(), http.StatusBadRequest)
		return
	}
	answer.Header().Set("Content-Type", "application/json")
	_, _ = answer.Write(agreement)
}

func readBody(answer http.ResponseWriter, request *http.Request) ([]byte, error) {
	if request.ContentLength > maxBodySize {
		return nil, &http.MaxBytesError{Limit: maxBodySize}
	}
	body, err := io.ReadAll(http.MaxBytesReader(answer, request.Body, maxBodySize))
	return plaintext.Decode(body), err
}

// refuseUnread closes the connection, or the server would wait for the rest of the body before it answers.
func refuseUnread(answer http.ResponseWriter, message string, code int) {
	answer.Header().Set("Connection", "close")
	http.Error(answer, message, code)
}
