// Package check finds what would stop working or change if Inlay took the place of External Secrets Operator.
//
// It asks the controller's own code: the CRDs, each provider's Open, the pipeline and Plan. It writes nothing and runs no generator.
package check

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	kjson "sigs.k8s.io/json"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/pkg/providers"
)

// Options describes the controller that is to take over.
type Options struct {
	Providers    []providers.Provider
	Generators   generators.List
	Class        stores.Class
	AllowAmbient bool
	Delimiters   v1.Delimiters
	// Allowances gives the flag that lifts each of the refusals that a provider's error can wrap.
	Allowances map[error]string
	Guard      pipeline.Guard
	// Fetch reads the stores, to compare what would be written with what is there.
	Fetch bool
}

type checker struct {
	input    *Input
	options  Options
	report   Report
	pipeline pipeline.Pipeline
	// probes opens stores and reads none. readers is nil without Options.Fetch.
	probes, readers *stores.Pool
	// placeholders renders with no store.
	placeholders *render.Renderer
	verdicts     map[use]verdict
	// writers lists the ExternalSecrets of each target.
	writers map[v1.ObjectReference][]*v1.ExternalSecret
	// renderings has what they want, for the targets that have several.
	renderings map[v1.ObjectReference][]rendering
	pushed     push.Claims
	// started lets ExternalSecrets share their reads.
	started time.Time
}

// Run checks the input. It fails only if ctx ends.
func Run(ctx context.Context, input *Input, options Options) (Report, error) {
	c := &checker{input: input, options: options, report: Report{Findings: []Finding{}, Gaps: []Gap{}}, verdicts: map[use]verdict{}, pushed: push.Claims{}, started: time.Now()}
	c.probes = stores.NewPool(unconditional{input}, stores.Options{OnePass: true, Providers: lending(options.Providers, false), AllowAmbient: options.AllowAmbient})
	defer c.probes.Close()
	if options.Fetch {
		c.readers = stores.NewPool(input, stores.Options{OnePass: true, Providers: lending(options.Providers, true), AllowAmbient: options.AllowAmbient})
		defer c.readers.Close()
	}
	c.pipeline = pipeline.Pipeline{Environment: environment{input, c.readers}, Guard: options.Guard, Generators: options.Generators, Delimiters: options.Delimiters}

	var subjects []subject
	var pushers []pusher
	var sources []manifests.Object
	for _, object := range input.objects {
		switch kind := object.GetKind(); {
		case kind == webhookConfigurationKind && options.Class.Required:
			// External Secrets Operator goes on serving it.
		case kind == webhookConfigurationKind:
			c.checkWebhooks(ctx, object)
		case kind == crdKind:
			c.checkCRD(object)
		case !isOfAPI(object.GroupVersionKind().Group):
			if err := render.CheckSelectors(object.Unstructured); err != nil {
				c.report.add(object, blocker(TopicField, "%v", err))
			}
		case kind == generatorStateKind:
		case kind == v1.ExternalSecretKind, kind == v1.ClusterExternalSecretKind:
			c.report.Checked++
			subjects = append(subjects, c.expand(ctx, object)...)
		case kind == pushv1.PushSecretKind, kind == pushv1.ClusterPushSecretKind:
			c.report.Checked++
			pushers = append(pushers, c.expandPush(ctx, object)...)
		default:
			c.report.Checked++
			sources = append(sources, object)
		}
	}

	c.writers, c.renderings = map[v1.ObjectReference][]*v1.ExternalSecret{}, map[v1.ObjectReference][]rendering{}
	for _, subject := range subjects {
		c.writers[writtenBy(subject.es)] = append(c.writers[writtenBy(subject.es)], subject.es)
	}
	c.placeholders = render.NewRenderer(input.templateFiles(ctx, subjects), render.Options{Generators: options.Generators, Delimiters: options.Delimiters, ShowSecrets: true})
	defer c.placeholders.Close()
	for _, subject := range subjects {
		if ctx.Err() == nil {
			c.checkExternalSecret(ctx, subject)
		}
	}
	for i := 0; i < len(pushers) && ctx.Err() == nil; i++ {
		c.checkPushSecret(ctx, pushers[i])
	}
	c.checkUnused(ctx, sources)
	c.checkOperator(ctx)
	c.report.finish()
	return c.report, context.Cause(ctx)
}

// isOfAPI leaves out the group of OperatorConfig, which only installs External Secrets Operator.
func isOfAPI(group string) bool {
	if group == "operator."+v1.GroupVersion.Group {
		return false
	}
	return group == v1.GroupVersion.Group || strings.HasSuffix(group, "."+v1.GroupVersion.Group)
}

func isClusterScoped(kind string) bool {
	switch kind {
	case v1.ClusterSecretStoreKind, v1.ClusterExternalSecretKind, v1alpha1.ClusterGeneratorKind, pushv1.ClusterPushSecretKind, datapiov1.StateReconcilerKind,
		namespaceKind, crdKind, webhookConfigurationKind:
		return true
	}
	return false
}

func reference(object manifests.Object) v1.ObjectReference {
	return v1.ObjectReference{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// decode goes through JSON, whose errors name the field and quote no text.
func decode(object manifests.Object, into any) error {
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(encoded, into)
}
