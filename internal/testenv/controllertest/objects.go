package controllertest

import (
	"context"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/testenv"
)

// User changes and reads objects of the core, apps and batch groups, and Argo Rollouts, written in YAML, and fails the test on an error.
type User struct {
	testing.TB
	Client client.Client
}

// Object names an object.
type Object struct{ Kind, Namespace, Name string }

// Data is YAML for a data field whose key "key" holds value.
func (o Object) Data(value string) string {
	if o.Kind == "Secret" {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return fmt.Sprintf("data: {key: %q}", value)
}

// Parse gives the object with these further fields, in flow style without the outer braces.
func (u User) Parse(o Object, fields string) *unstructured.Unstructured {
	u.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(u, yaml.Unmarshal([]byte("{"+fields+"}"), &object.Object))
	kind := schema.GroupVersionKind{Version: "v1", Kind: o.Kind}
	switch {
	case o.Kind == "Rollout":
		kind.Group, kind.Version = "argoproj.io", "v1alpha1"
	case o.Kind == "Job" || o.Kind == "CronJob":
		kind.Group = "batch"
	case !u.Client.Scheme().Recognizes(kind):
		kind.Group = "apps"
	}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(o.Namespace)
	object.SetName(o.Name)
	return object
}

// Create makes an object.
func (u User) Create(o Object, fields string) *unstructured.Unstructured {
	u.Helper()
	object := u.Parse(o, fields)
	require.NoError(u, u.Client.Create(context.Background(), object, client.FieldValidation("Strict")))
	return object
}

// Patch merges fields into an object.
func (u User) Patch(o Object, fields string) {
	u.Helper()
	patch, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(u, err)
	require.NoError(u, u.Client.Patch(context.Background(), u.Parse(o, ""), client.RawPatch(types.MergePatchType, patch)))
}

// Delete deletes an object.
func (u User) Delete(o Object) {
	u.Helper()
	require.NoError(u, u.Client.Delete(context.Background(), u.Parse(o, "")))
}

// Get reads an object. It gives nil if there is none.
func (u User) Get(o Object) *unstructured.Unstructured {
	u.Helper()
	object := u.Parse(o, "")
	err := u.Client.Get(context.Background(), client.ObjectKeyFromObject(object), object)
	if require.NoError(u, client.IgnoreNotFound(err)); err != nil {
		return nil
	}
	return object
}

// Eventually waits until check passes.
func (u User) Eventually(check func(*assert.CollectT)) {
	u.Helper()
	require.EventuallyWithT(u, check, testenv.Patience, testenv.Poll)
}

// AwaitNextSecond waits until timestamps differ from those so far.
func (u User) AwaitNextSecond() {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

// Events gives an object's Events, each as a line of its type, reason and message.
func (u User) Events(o Object) (lines string) {
	u.Helper()
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.kind": o.Kind, "involvedObject.name": o.Name}
	require.NoError(u, u.Client.List(context.Background(), &events, client.InNamespace(o.Namespace), about))
	for _, event := range events.Items {
		lines += fmt.Sprintf("%s %s %s\n", event.Type, event.Reason, event.Message)
	}
	return lines
}

// AwaitEvent waits until a line of Events matches a pattern.
func (u User) AwaitEvent(o Object, pattern string) {
	u.Helper()
	u.Eventually(func(t *assert.CollectT) { assert.Regexp(t, pattern, u.Events(o)) })
}
