// Package operate reads and changes Inlay's objects for a person, with that person's rights. It reads no Secret's data.
package operate

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

const (
	// fieldManager does not start with kubectl, whose fields Flux removes.
	fieldManager   = "inlay-cli"
	requestTimeout = 30 * time.Second
	pageSize       = 1000
)

// Cluster is a connection with the user's rights.
type Cluster struct {
	client.Client
	// Program is how the user runs Inlay, and Flags are those that chose this cluster. Suggested commands have both.
	Program string
	Flags   []string
	host    string
}

// Connect sends no request.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.WarningHandler = requestTimeout, -1, rest.NoWarnings{}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(v1.AddToScheme, pushv1.AddToScheme, datapiov1.AddToScheme, kustomizev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	connection, err := client.New(config, client.Options{Scheme: scheme})
	return &Cluster{Client: client.WithFieldOwner(connection, fieldManager), Program: "inlay", host: config.Host}, err
}

// Read gives one object.
func (c *Cluster) Read(ctx context.Context, ref v1.ObjectReference) (client.Object, error) {
	object := KindOf(ref.Kind).New()
	return object, c.Explain(c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object), "get", ref.String())
}

// ReadAll lists a kind in a namespace or, with none, in all.
func (c *Cluster) ReadAll(ctx context.Context, kind Kind, namespace string, options ...client.ListOption) ([]client.Object, error) {
	var objects []client.Object
	for next := ""; ; {
		page := kind.NewList()
		if err := c.List(ctx, page, append(options, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next))...); err != nil {
			return nil, c.Explain(err, "list", kind.Name+"s"+kind.where(namespace))
		}
		err := meta.EachListItem(page, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		})
		if next = page.GetContinue(); next == "" || err != nil {
			return objects, err
		}
	}
}

// explained is one plain line that still answers errors.Is.
type explained struct {
	text string
	error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.error }

// Explain rewords the failure of a request.
func (c *Cluster) Explain(err error, verb, subject string) error {
	unreachable, isUnreachable := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return explained{"interrupted", err}
	case meta.IsNoMatchError(err):
		return explained{fmt.Sprintf("cannot %s %s: the cluster lacks its CRD", verb, subject), err}
	case apierrors.IsNotFound(err):
		return explained{subject + " does not exist", err}
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "+verb+" resource "):
		return explained{fmt.Sprintf("you may not %s %s", verb, subject), err}
	case apierrors.IsUnauthorized(err):
		return explained{fmt.Sprintf("the cluster at %s does not accept your credentials; log in again", c.host), err}
	case isUnreachable:
		return explained{fmt.Sprintf("cannot reach the cluster at %s: %v", c.host, unreachable.Err), err}
	}
	return fmt.Errorf("cannot %s %s: %w", verb, subject, err)
}

// Command is one of Inlay's commands for an object, ready to paste.
func (c *Cluster) Command(verb string, ref v1.ObjectReference) string {
	return c.command(c.Program+" "+verb, ShortName(ref), ref.Namespace)
}

// Kubectl is the same for kubectl.
func (c *Cluster) Kubectl(verb string, ref v1.ObjectReference) string {
	return c.command("kubectl "+verb, strings.ToLower(ref.Kind)+"/"+ref.Name, ref.Namespace)
}

var plainWord = regexp.MustCompile(`^[\w@:,./=-]+$`)

func (c *Cluster) command(start, name, namespace string) string {
	words := []string{name}
	if namespace != "" {
		words = append(words, "-n", namespace)
	}
	for _, word := range append(words, c.Flags...) {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		start += " " + word
	}
	return start
}
