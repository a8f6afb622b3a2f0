package providertest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Planted is a part of every value that a Contract stores, and of the answers that Faults gives. No error may hold it.
const Planted = "planted-s3cr3t"

// Fault is a way in which a service, or the way to it, fails.
type Fault string

const (
	// Healthy passes requests on to the service.
	Healthy Fault = ""
	// Denied answers 403.
	Denied Fault = "denied"
	// Unauthorized answers 401.
	Unauthorized Fault = "unauthorized"
	// Throttled answers 429.
	Throttled Fault = "throttled"
	// Broken answers 502, with a page that holds Planted.
	Broken Fault = "broken"
	// Garbled answers 200, with JSON that holds Planted and stops halfway.
	Garbled Fault = "garbled"
	// Dropped closes the connection without an answer.
	Dropped Fault = "dropped"
	// TimedOut never answers.
	TimedOut Fault = "timed out"
	// Redirected answers 307, to another loopback server that no request may reach.
	Redirected Fault = "redirected"
	// AnswerLost passes the request on, and then closes the connection without an answer.
	AnswerLost Fault = "answer lost"
)

// Request is what Faults notes of a request.
type Request struct {
	Method string
	URL    url.URL
	Header http.Header
	// Connection is the client's address.
	Connection string
}

// Faults stands between a provider and its service, notes each request, and fails those that it is told to.
type Faults struct {
	// Answers replaces the plain answer of a fault with the service's own form of it. Set it before the first request.
	Answers map[Fault]http.HandlerFunc

	t         testing.TB
	elsewhere string

	mutex    sync.Mutex
	requests []Request
	fault    Fault
	// The fault spares the next skip requests and then hits count, or all if that is negative.
	skip, count int
	// broken has the connections on which every request is Broken.
	broken []string
	// loses picks the next request whose answer is lost.
	loses func(Request) bool
}

// NewFaults makes Faults that are Healthy.
func NewFaults(t testing.TB) *Faults {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request followed a redirect to another host")
	}))
	t.Cleanup(elsewhere.Close)
	return &Faults{t: t, elsewhere: elsewhere.URL}
}

// Set makes every request from now on meet the fault.
func (f *Faults) Set(fault Fault) { f.Plan(fault, 0, -1) }

// Plan lets skip requests pass, and makes the next count meet the fault. A negative count means all.
func (f *Faults) Plan(fault Fault, skip, count int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.fault, f.skip, f.count = fault, skip, count
}

// BreakConnections makes the connections so far Broken, as a failover does. New ones stay as they are.
func (f *Faults) BreakConnections() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, request := range f.requests {
		f.broken = append(f.broken, request.Connection)
	}
}

// LoseAnswer makes the next request that matches meet AnswerLost.
func (f *Faults) LoseAnswer(matches func(Request) bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.loses = matches
}

// Requests lists the requests so far.
func (f *Faults) Requests() []Request {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.requests)
}

// Next notes a request and gives its fault. Wrap calls it; a server that is not an http.Handler calls it itself.
func (f *Faults) Next(request Request) Fault {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.requests = append(f.requests, request)
	switch {
	case slices.Contains(f.broken, request.Connection):
		return Broken
	case f.loses != nil && f.loses(request):
		f.loses = nil
		return AnswerLost
	case f.skip > 0:
		f.skip--
	case f.count != 0:
		f.count--
		return f.fault
	}
	return Healthy
}

// Serve runs the service behind the faults until the test ends, and gives its http:// URL. For TLS, use Wrap.
func (f *Faults) Serve(service http.Handler) string {
	server := httptest.NewServer(f.Wrap(service))
	f.t.Cleanup(server.Close)
	return server.URL
}

// Wrap puts the faults before a service.
func (f *Faults) Wrap(service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault := f.Next(Request{Method: r.Method, URL: *r.URL, Header: r.Header.Clone(), Connection: r.RemoteAddr})
		if own := f.Answers[fault]; own != nil {
			own(w, r)
			return
		}
		switch fault {
		case Denied:
			http.Error(w, "denied", http.StatusForbidden)
		case Unauthorized:
			http.Error(w, "unauthorized", http.StatusUnauthorized)
		case Throttled:
			w.Header().Set("Retry-After", "0")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case Broken:
			http.Error(w, "<html>Not found upstream: "+Planted+"</html>", http.StatusBadGateway)
		case Garbled:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"data": {"password": "`+Planted)
		case AnswerLost:
			service.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case Dropped:
			panic(http.ErrAbortHandler)
		case TimedOut:
			// The server notices that the client has left only once the body is read.
			_, _ = io.Copy(io.Discard, r.Body)
			select {
			case <-r.Context().Done():
			case <-f.t.Context().Done():
			}
			panic(http.ErrAbortHandler)
		case Redirected:
			http.Redirect(w, r, f.elsewhere+r.URL.RequestURI(), http.StatusTemporaryRedirect)
		default:
			service.ServeHTTP(w, r)
		}
	})
}

// Proxy passes requests on to a real server. A nil transport is the default one.
func Proxy(t testing.TB, address string, transport http.RoundTripper) http.Handler {
	t.Helper()
	target, err := url.Parse(address)
	require.NoError(t, err)
	return &httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport: transport,
		// A client that gives up is no news.
		ErrorLog: log.New(io.Discard, "", 0),
	}
}
