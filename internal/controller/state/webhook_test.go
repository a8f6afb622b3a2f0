package state_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

// hook is a webhook on loopback.
type hook struct {
	*httptest.Server
	calls atomic.Int32
}

func (w *world) prepare(handler http.HandlerFunc) *hook {
	h := &hook{}
	h.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		h.calls.Add(1)
		handler(out, request)
	}))
	h.Config.ErrorLog = log.New(io.Discard, "", 0)
	w.Cleanup(h.Close)
	return h
}

func (w *world) serve(handler http.HandlerFunc) *hook {
	h := w.prepare(handler)
	h.Start()
	return h
}

func (h *hook) action() string { return "reconcile: {webhook: '" + h.URL + "'}\n" }

func response(spec string) string {
	return `{"apiVersion": "datapio.co/v1", "kind": "StateReconciliationResponse", "spec": ` + spec + `}`
}

func reply(code int, body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.WriteHeader(code)
		_, _ = io.WriteString(out, body)
	}
}

func answer(spec string) http.HandlerFunc { return reply(http.StatusOK, response(spec)) }

// hang answers only once the caller or the test has given up.
func (w *world) hang(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	select {
	case <-request.Context().Done():
	case <-w.Context().Done():
	}
}

func (w *world) askedAbout(request *http.Request) *unstructured.Unstructured {
	var question datapiov1.StateReconciliationRequest
	err := json.NewDecoder(request.Body).Decode(&question)
	assert.Equal(w, "POST application/json datapio.co/v1 StateReconciliationRequest",
		strings.Join([]string{request.Method, request.Header.Get("Content-Type"), question.APIVersion, question.Kind}, " "))
	assert.NoError(w, err)
	return &unstructured.Unstructured{Object: question.Spec.Object}
}

func TestTheWebhookDecides(t *testing.T) {
	w := parallelWorld(t)
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		spec, _, _ := unstructured.NestedString(w.askedAbout(request).Object, "data", "answer")
		answer(spec)(out, request)
	})
	asking := func(name, spec string) *unstructured.Unstructured {
		return w.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: " + name + ", labels: {state: bad}}, data: {answer: '" + spec + "'}}")
	}
	w.configMap("good", "good")
	deleted, leftAlone := asking("deleted", `{"delete": true}`), asking("spared", `{"delete": false}`)
	patched := asking("patched", `{"patch": {"metadata": {"resourceVersion": "1", "labels": {"state": "good"}}}}`)
	w.rule(configMaps + mustBeGood + hook.action())
	w.awaitGone(deleted)
	w.awaitGood(patched)
	found := w.awaitStatus(func(s status) bool {
		return s.Complying == 2 && s.Offending == 1 && strings.Contains(s.Offenders[0].Message, "the webhook leaves it")
	})
	w.assertUntouched(leftAlone)
	assert.Equal(t, datapiov1.ReasonEnforcing, ready(found).Reason)
	assert.EqualValues(t, 3, hook.calls.Load())

	w.change(leftAlone, `data: {answer: '{"delete": true}'}`)
	w.awaitGone(leftAlone)
}

func TestAnAnswerHoldsOnlyForTheVersionThatWasSent(t *testing.T) {
	w := parallelWorld(t)
	offender := w.configMap("offender", "bad")
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		stillBad := w.askedAbout(request).GetLabels()["state"] == "bad"
		w.setState(offender, "excused")
		answer(fmt.Sprintf(`{"delete": %t}`, stillBad))(out, request)
	})
	w.rule(configMaps + mustBeGood + hook.action())
	w.awaitStatus(func(s status) bool { return s.Offending == 1 && strings.Contains(s.Offenders[0].Message, "leaves it") })
	assert.NotNil(t, w.live(offender))
}

func TestTheWebhooksDeletesCountAgainstTheLimit(t *testing.T) {
	w := parallelWorld(t)
	offenders := w.offenders("offender", 9)
	w.rule(configMaps + mustBeGood + w.serve(answer(`{"delete": true}`)).action() + "maxDeletions: 8")
	assert.Contains(t, ready(w.awaitHeld(9)).Message, "would delete 9 after 0")
	w.awaitRound()
	assert.Zero(t, w.writes())

	w.setState(offenders[0], "good")
	w.changeRule("{reconcile: {timeout: 20s}}")
	w.awaitGone(offenders[1:]...)
	w.setState(offenders[0], "bad")
	w.awaitStatus(func(s status) bool { return strings.Contains(ready(s).Message, "would delete 1 after 8") })
}

func TestAFailingWebhookChangesNothing(t *testing.T) {
	const wantsDelete = `{"delete": true}`
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		message string
	}{
		"error":        {reply(http.StatusInternalServerError, response(wantsDelete)), "answered with status 500"},
		"not JSON":     {reply(http.StatusOK, "<html>"), "malformed JSON"},
		"wrong type":   {answer(`{"delete": "true"}`), "wrong type"},
		"repeated key": {answer(`{"delete": false, "delete": true}`), "repeated key"},
		"wrong kind":   {reply(http.StatusOK, `{"spec": {"delete": true}}`), "kind StateReconciliationResponse"},
		"both":         {answer(`{"delete": true, "patch": {"data": {"a": "b"}}}`), "exactly one"},
		"neither":      {answer(`{"Delete": true}`), "exactly one"},
		"bad patch":    {answer(`{"patch": {"metadata": null}}`), "metadata must be an object"},
		"too large":    {reply(http.StatusOK, response(wantsDelete)+strings.Repeat(" ", 1<<20)), "more than 1 MiB"},
		"hang-up":      {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "call failed"},
		"redirect": {func(out http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/moved" {
				answer(wantsDelete)(out, request)
			} else {
				http.Redirect(out, request, "/moved", http.StatusTemporaryRedirect)
			}
		}, "redirect (307)"},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			offender := w.configMap("offender", "bad")
			w.rule(configMaps + mustBeGood + "reconcile: {webhook: '" + w.serve(test.handler).URL + "/?token=hunter2'}")
			message := ready(w.awaitReason(datapiov1.ReasonWebhookFailed)).Message
			assert.Contains(t, message, test.message)
			assert.NotContains(t, message+w.logged(), "hunter2")
			w.assertUntouched(offender)
		})
	}
}

func TestAWebhookThatTimesOutIsAskedAgain(t *testing.T) {
	w := parallelWorld(t)
	var mended atomic.Bool
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		if mended.Load() {
			answer(`{"delete": true}`)(out, request)
		} else {
			w.hang(out, request)
		}
	})
	offender := w.configMap("offender", "bad")
	w.rule(configMaps + mustBeGood + "reconcile: {webhook: '" + hook.URL + "', timeout: 300ms}")
	assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonWebhookFailed)).Message, "did not answer within 300ms")
	w.assertUntouched(offender)
	mended.Store(true)
	w.awaitGone(offender)
	w.awaitReason(datapiov1.ReasonEnforcing)
}

func TestASlowWebhookSlowsOnlyItsRule(t *testing.T) {
	w := parallelWorld(t)
	hook := w.serve(w.hang)
	w.offenders("offender", 5)
	w.rule(configMaps + mustBeGood + "reconcile: {webhook: '" + hook.URL + "', timeout: 1m}")
	w.await("every worker waits", func() bool { return hook.calls.Load() == 4 })
	w.awaitRound()
	w.configMap("good", "good")
	w.awaitCounts(1, 5, 0)
	assert.EqualValues(t, 4, hook.calls.Load())
}

func TestAWebhookWithItsOwnCA(t *testing.T) {
	w := parallelWorld(t)
	hook := w.prepare(answer(`{"delete": true}`))
	hook.StartTLS()
	offender := w.configMap("offender", "bad")
	w.rule(configMaps + mustBeGood + hook.action())
	assert.Contains(t, ready(w.awaitReason(datapiov1.ReasonWebhookFailed)).Message, "unknown authority")

	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	w.changeRule("{reconcile: {caBundle: " + bundle + "}}")
	w.awaitGone(offender)
}

func TestAWebhookGetsNoValueOfASecret(t *testing.T) {
	w := parallelWorld(t)
	bodies := make(chan string, 1)
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		bodies <- string(body)
		answer(`{"patch": {"metadata": {"labels": {"state": "good"}}}}`)(out, request)
	})
	encoded := base64.StdEncoding.EncodeToString([]byte("hunter2-now"))
	secret := w.create(`
apiVersion: v1
kind: Secret
metadata:
  namespace: $NS
  name: login
  labels: {state: bad}
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"stringData": {"password": "hunter2-before"}}'
    kapp.k14s.io/original: '{"stringData": {"password": "hunter2-before"}}'
    kopf.zalando.org/last-handled-configuration: '{"data": {"password": "hunter2-before"}}'
    example.com/backup: "kind: Secret\nstringData:\n  password: hunter2-before"
    example.com/settings: '{"key": "hunter2\n\"quoted\" & more"}'
    example.com/link: https://db/?key=hunter2%0A%22quoted%22+%26+more
    example.com/url: postgres://shop:hunter2-now@db
    example.com/copy: ` + encoded + `
    example.com/owner: shop
stringData: {password: hunter2-now, user: shop, key: "hunter2\n\"quoted\" & more"}`)
	w.rule(secrets + mustBeGood + hook.action())
	w.awaitGood(secret)
	body := <-bodies
	for _, hidden := range []string{"hunter2", encoded, base64.StdEncoding.EncodeToString([]byte("shop")), "last-applied-configuration\":\""} {
		assert.NotContains(t, body, hidden)
	}
	assert.Contains(t, body, `"example.com/owner":"shop"`)
	assert.Equal(t, secret.Object["data"], w.live(secret).Object["data"])
	assert.Equal(t, secret.GetAnnotations(), w.live(secret).GetAnnotations())
}

func TestAWebhookThatEchoesASecretsAnnotationsChangesNone(t *testing.T) {
	w := parallelWorld(t)
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		object := w.askedAbout(request)
		object.SetLabels(map[string]string{"state": "good"})
		spec, err := json.Marshal(map[string]any{"patch": object.Object})
		assert.NoError(w, err)
		answer(string(spec))(out, request)
	})
	secret := w.create("{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: a, labels: {state: bad}, annotations: {host: db.example.com}}, stringData: {host: db.example.com}}")
	w.rule(secrets + mustBeGood + hook.action())
	w.awaitGood(secret)
	assert.Equal(t, secret.GetAnnotations(), w.live(secret).GetAnnotations())
	assert.Equal(t, secret.Object["data"], w.live(secret).Object["data"])
}

func TestACallThatHangsHoldsUpNoOtherOffender(t *testing.T) {
	w := parallelWorld(t)
	var givenUp atomic.Bool
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		switch w.askedAbout(request).GetName() {
		case "slow":
			w.hang(out, request)
			givenUp.Store(true)
		case "deleted":
			answer(`{"delete": true}`)(out, request)
		default:
			answer(`{"patch": {"metadata": {"labels": {"state": "good"}}}}`)(out, request)
		}
	})
	w.configMap("slow", "bad")
	w.rule(configMaps + mustBeGood + "reconcile: {webhook: '" + hook.URL + "', timeout: 1m}")
	w.await("the call hangs", func() bool { return hook.calls.Load() == 1 })
	w.awaitGood(w.configMap("patched", "bad"))
	w.awaitGone(w.configMap("deleted", "bad"))
	assert.False(t, givenUp.Load())
}

func TestDeletesWaitForAnAnswerThatCanPassTheLimit(t *testing.T) {
	w := parallelWorld(t)
	release := make(chan struct{})
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		if w.askedAbout(request).GetName() == "offender-00" {
			select {
			case <-release:
			case <-w.Context().Done():
			}
		}
		answer(`{"delete": true}`)(out, request)
	})
	w.offenders("offender", 3)
	w.rule(configMaps + mustBeGood + "maxDeletions: 2\nreconcile: {webhook: '" + hook.URL + "', timeout: 1m}")
	w.await("it is asked about each", func() bool { return hook.calls.Load() == 3 })
	w.awaitRound()
	close(release)
	assert.Contains(t, ready(w.awaitHeld(3)).Message, "would delete 3 after 0")
	assert.Zero(t, w.writes())
}

func TestAWebhookThatComesBackIsAskedAboutAllBeforeAnyIsDeleted(t *testing.T) {
	w := parallelWorld(t)
	var back atomic.Bool
	hook := w.serve(func(out http.ResponseWriter, request *http.Request) {
		if w.askedAbout(request).GetName() == "late" || back.Load() {
			back.Store(true)
			answer(`{"delete": true}`)(out, request)
		} else {
			reply(http.StatusServiceUnavailable, "")(out, request)
		}
	})
	w.offenders("early", 2)
	w.rule(configMaps + mustBeGood + hook.action() + "maxDeletions: 2")
	w.await("both calls fail", func() bool { return hook.calls.Load() >= 2 })
	w.awaitReason(datapiov1.ReasonWebhookFailed)
	w.configMap("late", "bad")
	assert.Contains(t, ready(w.awaitHeld(3)).Message, "would delete 3 after 0")
	assert.Zero(t, w.writes())
}
