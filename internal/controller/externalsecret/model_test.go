package externalsecret_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
)

var (
	soak      = flag.Duration("soak", 0, "how long TestModel goes on with further seeds")
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestModel")
	seedCount = flag.Uint64("seeds", 8, "how many seeds TestModel runs at least")
)

// maxRounds is far more reconciles than any step calls for.
const stepsPerSeed, maxRounds = 30, 200

// TestModel takes random steps, and has the rules judge each write of the controller.
func TestModel(t *testing.T) {
	var taken, seeds, writes atomic.Uint64
	var workers sync.WaitGroup
	end := time.Now().Add(*soak)
	for range 4 {
		workers.Go(func() {
			for n := taken.Add(1) - 1; n < *seedCount || time.Now().Before(end); n = taken.Add(1) - 1 {
				t.Run(fmt.Sprint("seed ", *firstSeed+n), func(t *testing.T) {
					seeds.Add(1)
					writes.Add(runModel(t, *firstSeed+n))
				})
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds from %d, of %d steps each; %d writes judged", seeds.Load(), *firstSeed, stepsPerSeed, writes.Load())
	assert.Positive(t, writes.Load())
}

// model is one seed's run.
type model struct {
	*world
	random *rand.Rand
	// turn is held during a step, and during a write of the controller. It guards all that follows.
	turn sync.Mutex
	rules
	history []string
	judged  uint64

	name        string
	annotations keys
	generates   bool
	// applied is the manifest of the manager that uses server-side apply.
	applied     map[objectID]keys
	serial      int
	storeBroken bool

	down bool
	// afterWrite, if set, runs when the controller's next write is stored. Its error takes the place of the answer.
	afterWrite func() error
	// recreating is the object that the controller has deleted to create it again.
	recreating *unstructured.Unstructured
	// killed fails all the controller's requests.
	killed atomic.Bool
	// activity counts the starts and ends of the controller's requests for anything but the canary.
	activity atomic.Int64
}

func runModel(t *testing.T, seed uint64) uint64 {
	m := &model{random: rand.New(rand.NewPCG(seed, 0)), name: "app", annotations: keys{}, applied: map[objectID]keys{}}
	m.rules = rules{objects: map[objectID]*modelObject{}, handMade: map[string]bool{}, statusLost: true}
	m.world = newWorld(t, withoutRetries, func(w *world) {
		w.transport = func(next http.RoundTripper) http.RoundTripper { return judgingTransport{m, next} }
	})
	m.turn.Lock()
	defer func() {
		defer m.turn.Unlock()
		m.killed.Store(true)
		if t.Failed() {
			t.Logf("seed %d:\n%s", seed, strings.Join(m.history, "\n"))
		}
	}()
	m.begin([]targetKind{secret, configMap, widget}[seed%3])
	for range stepsPerSeed {
		m.step()
		m.catchUp()
		require.Empty(t, m.violations)
	}
	m.startController()
	require.Empty(t, m.violations)
	return m.judged
}

func (m *model) note(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf(format, args...))
}

// yield lets the controller write while wait runs.
func (m *model) yield(wait func()) {
	m.turn.Unlock()
	defer m.turn.Lock()
	wait()
}

// externalSecret gives nil if there is none.
func (m *model) externalSecret(name string) *v1.ExternalSecret {
	es := &v1.ExternalSecret{}
	if err := cluster.Client.Get(m.Context(), client.ObjectKey{Namespace: m.namespace, Name: name}, es); err != nil {
		assert.NoError(m, client.IgnoreNotFound(err))
		return nil
	}
	return es
}

// awaitController waits for a condition, or for the controller's death.
func (m *model) awaitController(done func() bool) {
	m.yield(func() {
		require.Eventually(m, func() bool { return m.killed.Load() || done() }, testenv.Patience, 5*time.Millisecond)
	})
}

func (m *model) awaitObserved(name string) {
	m.awaitController(func() bool {
		es := m.externalSecret(name)
		return es.Status.ObservedGeneration == es.Generation
	})
}

// catchUp lets the controller deal with a step, and then ends the permissions that it has used.
func (m *model) catchUp() {
	m.observeTarget()
	if m.down {
		return
	}
	m.awaitObserved(m.name)
	// The canary waits behind the ExternalSecret. A write that still comes later is judged all the same.
	for seen, rounds := int64(-1), 0; seen != m.activity.Load() && !m.killed.Load(); rounds++ {
		require.Less(m, rounds, maxRounds, "the controller does not come to rest")
		seen = m.activity.Load()
		m.patch(secretsAPI, "ExternalSecret", "canary", fmt.Sprintf("{spec: {refreshInterval: %dh}}", m.next()))
		m.awaitObserved("canary")
	}
	if m.killed.Load() {
		m.stopController()
		return
	}

	m.declared = m.declared[len(m.declared)-1:]
	es := m.externalSecret(m.name)
	status, ready := es.Status, es.Status.Conditions.Ready()
	m.note("      Ready is %s: %s", ready.Status, ready.Message)
	if ready.Status != metav1.ConditionTrue || status.SyncedResourceVersion != es.SyncVersion() || strings.Contains(ready.Message, "not applied") ||
		status.LastSync.UID != es.UID || status.LastSync.TargetUID == "" || time.Since(status.RefreshTime.Time) > time.Hour {
		return
	}
	m.refreshDue, m.requested, m.statusLost = false, false, false
	m.kept = m.present().keep && m.isKept()
}

func (m *model) observeTarget() {
	id := m.present().target
	m.observe(id, fieldsIn(id.targetKind(), m.get(id.targetKind(), id.name)))
}

// judgingTransport shows the rules each object before and after the controller writes it.
type judgingTransport struct {
	*model
	next http.RoundTripper
}

var (
	errKilled   = errors.New("the controller is killed")
	targetsPath = regexp.MustCompile(`/(secrets|configmaps|widgets)(/|$)`)
)

func (j judgingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.Contains(request.URL.Path, "/events") {
		return j.next.RoundTrip(request)
	}
	if !strings.Contains(request.URL.Path, "/canary") {
		j.activity.Add(1)
		defer j.activity.Add(1)
	}
	// The fingerprint key is created with no field manager.
	query := request.URL.Query()
	writes := targetsPath.MatchString(request.URL.Path) && (query.Has("fieldManager") || request.Method == http.MethodDelete) && !query.Has("dryRun")
	if writes {
		j.turn.Lock()
		defer j.turn.Unlock()
	}
	if j.killed.Load() {
		return nil, errKilled
	}
	if !writes {
		return j.next.RoundTrip(request)
	}

	before := j.targets()
	// A write that was given up could be stored after it was looked for.
	response, err := j.next.RoundTrip(request.WithContext(context.WithoutCancel(request.Context())))
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		return response, err
	}
	j.judge(before, j.targets())
	// No controller could keep what it has deleted and not yet created.
	if fault := j.afterWrite; fault != nil && j.recreating == nil {
		j.afterWrite = nil
		if err := fault(); err != nil {
			response.Body.Close()
			return nil, err
		}
	}
	return response, nil
}

// targets gives the objects that are or were the ExternalSecret's target.
func (m *model) targets() map[objectID]*unstructured.Unstructured {
	found := map[objectID]*unstructured.Unstructured{}
	for id := range m.objects {
		if live := m.get(id.targetKind(), id.name); live != nil {
			found[id] = live
		}
	}
	return found
}

func (m *model) judge(before, after map[objectID]*unstructured.Unstructured) {
	for id, was := range before {
		if after[id] != nil {
			continue
		}
		m.judged++
		m.note("    Inlay deletes %v", id)
		if m.judgeDeletion(id) {
			m.recreating = was
		} else {
			m.forget(id)
		}
	}
	for id, is := range after {
		was := before[id]
		if was == nil {
			was, m.recreating = m.recreating, nil
		} else if was.GetResourceVersion() == is.GetResourceVersion() {
			continue
		}
		m.judged++
		m.note("    Inlay writes %v: %v, with %d owners", id, fieldsIn(id.targetKind(), is), len(is.GetOwnerReferences()))
		m.judgeWrite(id, was, is)
	}
}

// forget takes in that an object is gone.
func (m *model) forget(id objectID) {
	delete(m.objects, id)
	delete(m.applied, id)
	m.object(m.present().target)
}
