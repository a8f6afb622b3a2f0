package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/proxytest"
	"inlay.dev/inlay/internal/testenv/stack"
)

var (
	soak = flag.Duration("soak", 0, "how long TestFaults goes on; by default it causes each fault once")
	seed = flag.Uint64("seed", 1, "decides the order and the strength of the faults in TestFaults")
)

// fault starts a fault, and returns when the controller has met it. The function that it gives ends the fault.
type fault struct {
	name  string
	cause func(*storm) (mend func())
}

var (
	crash       = fault{"the controller is killed during a write", (*storm).killController}
	vaultFaults = []fault{
		{"Vault is sealed", (*storm).sealVault},
		{"Vault's tokens are revoked", (*storm).revokeTokens},
		{"Vault answers 429", func(s *storm) func() { return s.disturbVault(throttle) }},
		{"Vault answers 500", func(s *storm) func() { return s.disturbVault(fail) }},
		{"Vault is slow", func(s *storm) func() { return s.disturbVault(s.delay()) }},
		{"Vault's answers break off", func(s *storm) func() { return s.disturbVault(breakOff) }},
	}
	clusterFaults = []fault{
		{"the API server restarts", (*storm).restartAPIServer},
		{"the API server answers 429", func(s *storm) func() { return s.disturbCluster(throttle) }},
		{"the API server answers 500", func(s *storm) func() { return s.disturbCluster(fail) }},
		{"the API server is slow", func(s *storm) func() { return s.disturbCluster(s.delay()) }},
		{"the API server's answers break off", func(s *storm) func() { return s.disturbCluster(breakOff) }},
	}
)

// storm is a controller that reaches Vault and the API server through proxies, and the values that it must keep up with.
type storm struct {
	*rotation
	random     *rand.Rand
	vault, api *proxytest.Proxy
	apiAddress *rest.Config
	controller *stack.Controller
	// notified is the controller again, for the goroutine that sends notifications.
	notified atomic.Pointer[stack.Controller]
}

func (s *storm) startController(t *testing.T) {
	s.controller = startPod(t, stack.Pod{APIServer: s.apiAddress})
	s.notified.Store(s.controller)
}

// keepNotifying tells of every path four times a second. The faults make some of that fail.
func (s *storm) keepNotifying() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var notifying sync.WaitGroup
	s.t.Cleanup(notifying.Wait)
	notifying.Go(func() {
		for ticks := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-ticks {
			for path := range s.latest {
				_ = notify(ctx, s.notified.Load(), "rotating/"+path)
			}
		}
	})
	return func() {
		cancel()
		notifying.Wait()
	}
}

// rotateByNotification leaves it to notifications alone to bring a new version.
func (s *storm) rotateByNotification() {
	for path := range s.latest {
		require.NoError(s.t, s.put(s.t.Context(), path))
		eventually(s.t, func(c *assert.CollectT) { assert.NoError(c, notify(s.t.Context(), s.controller, "rotating/"+path)) })
	}
	s.awaitLatest()
}

// The seed decides the faults. Which request meets one depends on timing too.
func TestFaults(t *testing.T) {
	t.Logf("seed %d", *seed)
	installWithRefresh(t, "")
	s := &storm{random: rand.New(rand.NewPCG(*seed, 0)), vault: proxytest.Start(t, servers.Vault.Address)}
	s.api, s.apiAddress = proxytest.StartForCluster(t, servers.Cluster.Config)
	s.startController(t)
	paths := 3
	if *soak > 0 {
		paths = 15
	}
	s.rotation = newRotation(t, s.vault.URL, paths)
	s.rest()
	before := usageOf(t, s.controller, s.api)

	s.refreshEvery("1s")
	stopRotating, stopNotifying := s.rotate(), s.keepNotifying()
	begin := time.Now()
	for round := 0; round == 0 || time.Since(begin) < *soak && !t.Failed(); round++ {
		// The last process lives through at least a round, and half of a soak, so that a leak can show.
		if round == 0 || time.Since(begin) < *soak/2 {
			s.suffer(crash)
		}
		s.round()
	}
	stopRotating()
	stopNotifying()

	s.awaitLatest()
	s.rest()
	s.rotateByNotification()
	s.vault.Disconnect()
	var after usage
	settled := assert.EventuallyWithT(t, func(c *assert.CollectT) {
		after = usageOf(t, s.controller, s.api)
		// A watch that is still backing off has fewer goroutines, which would hide a leak.
		assert.GreaterOrEqual(c, after.watches, before.watches, "watches")
		assert.LessOrEqual(c, after.goroutines, before.goroutines+5, "goroutines")
		assert.LessOrEqual(c, after.heapMiB, before.heapMiB*1.2+1, "MiB of live heap")
	}, testenv.Patience, testenv.Poll)
	if !settled {
		t.Logf("The goroutines were started by:\n%s", goroutineCensus(t, s.controller))
	}
	t.Logf("%d versions of targets checked; watches, goroutines and MiB of heap were %.1f before the faults, and %.1f after", s.checked.Load(), before, after)
}

// rest leaves the controller with no work and no idle connection to Vault, whose goroutines would blur the count.
func (s *storm) rest() {
	s.refreshEvery("1h")
	s.awaitLatest()
	s.vault.Disconnect()
}

// round causes every fault once. Most of Vault's come on top of one of the API server's.
func (s *storm) round() {
	cluster := s.random.Perm(len(clusterFaults))
	for i, chosen := range s.random.Perm(len(vaultFaults)) {
		if i < len(cluster) {
			s.suffer(clusterFaults[cluster[i]], vaultFaults[chosen])
		} else {
			s.suffer(vaultFaults[chosen])
		}
	}
}

func (s *storm) suffer(faults ...fault) {
	for _, fault := range faults {
		s.t.Log(time.Now().Format("15:04:05.0"), fault.name)
		defer fault.cause(s)()
	}
	_, ended := s.controller.ExitCode()
	require.False(s.t, ended, "the controller has ended")
	// The next failure overwrites this one's message.
	s.assertReportsHoldNoValues()
}

var targetPath = regexp.MustCompile(`/(secrets|configmaps|oidcclients)/path-`)

// writtenResource gives the resource of the target that a request writes, if it does.
func writtenResource(request *http.Request) string {
	if match := targetPath.FindStringSubmatch(request.URL.Path); match != nil && request.Method != http.MethodGet {
		return match[1]
	}
	return ""
}

func (s *storm) disturbCluster(interceptor proxytest.Interceptor) func() {
	return s.disturb(s.api, interceptor, writtenResource, len(threeTargets))
}

func (s *storm) disturbVault(interceptor proxytest.Interceptor) func() {
	return s.disturb(s.vault, interceptor, func(request *http.Request) string {
		_, secret, _ := strings.Cut(request.URL.Path, "/rotating/")
		return secret
	}, 2)
}

// disturb hands the interceptor a share of a proxy's requests, and the first of each class. It waits for that many classes.
// Watches pass, and end at the API server's restart.
func (s *storm) disturb(proxy *proxytest.Proxy, interceptor proxytest.Interceptor, classOf func(*http.Request) string, classes int) func() {
	var (
		mutex sync.Mutex
		share = 0.1 + 0.3*s.random.Float64()
		dice  = rand.New(rand.NewPCG(s.random.Uint64(), 0))
		met   = map[string]bool{"": true}
	)
	choose := func(class string) bool {
		mutex.Lock()
		defer mutex.Unlock()
		first := !met[class]
		met[class] = true
		return first || dice.Float64() < share
	}
	proxy.Intercept(func(answer http.ResponseWriter, request *http.Request, server http.Handler) {
		if !request.URL.Query().Has("watch") && choose(classOf(request)) {
			interceptor(answer, request, server)
			return
		}
		server.ServeHTTP(answer, request)
	})
	eventually(s.t, func(c *assert.CollectT) {
		mutex.Lock()
		defer mutex.Unlock()
		assert.Greater(c, len(met), classes, "only %v met the fault", met)
	})
	return func() { proxy.Intercept(nil) }
}

func throttle(answer http.ResponseWriter, _ *http.Request, _ http.Handler) {
	answer.Header().Set("Retry-After", "1")
	http.Error(answer, "slow down", http.StatusTooManyRequests)
}

// fail quotes the request, as an admission webhook may.
func fail(answer http.ResponseWriter, request *http.Request, _ http.Handler) {
	body, _ := io.ReadAll(request.Body)
	http.Error(answer, fmt.Sprintf("could not handle %q", body), http.StatusInternalServerError)
}

// breakOff lets the server do what was asked, and sends half of its answer.
func breakOff(answer http.ResponseWriter, request *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, request)
	answer.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	answer.WriteHeader(whole.Code)
	_, _ = answer.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(answer).Flush()
	panic(http.ErrAbortHandler)
}

func (s *storm) delay() proxytest.Interceptor {
	delay := time.Duration(200+s.random.IntN(1300)) * time.Millisecond
	return func(answer http.ResponseWriter, request *http.Request, server http.Handler) {
		time.Sleep(delay)
		server.ServeHTTP(answer, request)
	}
}

// killController strikes when a target is written and its status is not.
func (s *storm) killController() func() {
	var killed atomic.Bool
	victim := s.controller
	s.api.Intercept(func(answer http.ResponseWriter, request *http.Request, server http.Handler) {
		if writtenResource(request) == "" {
			server.ServeHTTP(answer, request)
			return
		}
		server.ServeHTTP(httptest.NewRecorder(), request)
		victim.Kill()
		killed.Store(true)
	})
	eventually(s.t, func(c *assert.CollectT) { assert.True(c, killed.Load(), "no target was written") })
	s.api.Intercept(nil)
	s.startController(s.t)
	return func() {}
}

func (s *storm) restartAPIServer() func() {
	require.NoError(s.t, servers.Cluster.RestartAPIServer())
	return func() {}
}

func (s *storm) sealVault() func() {
	mend := sealVault(s.tenant)
	s.awaitVaultAnswer(http.StatusServiceUnavailable)
	return mend
}

func (s *storm) revokeTokens() func() {
	s.awaitVaultAnswer(http.StatusOK)
	s.awaitVaultAnswer(http.StatusForbidden, func() {
		require.NoError(s.t, servers.Vault.Client.Sys().RevokePrefixWithContext(s.t.Context(), "auth/kubernetes/"))
	})
	return func() {}
}

// awaitVaultAnswer takes the steps, and waits until Vault has given the controller this status.
func (s *storm) awaitVaultAnswer(status int, steps ...func()) {
	var given atomic.Bool
	s.vault.Intercept(func(answer http.ResponseWriter, request *http.Request, server http.Handler) {
		server.ServeHTTP(statusWatcher{answer, func(code int) { given.CompareAndSwap(false, code == status) }}, request)
	})
	defer s.vault.Intercept(nil)
	for _, step := range steps {
		step()
	}
	eventually(s.t, func(c *assert.CollectT) { assert.True(c, given.Load(), "Vault gave no %d", status) })
}

type statusWatcher struct {
	http.ResponseWriter
	seen func(code int)
}

func (w statusWatcher) WriteHeader(code int) {
	w.seen(code)
	w.ResponseWriter.WriteHeader(code)
}
