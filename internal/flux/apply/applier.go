// Package apply writes a Kustomization's objects to a cluster, waits for them and prunes them, on Flux's server-side apply library.
// It adds what that library lacks: the caller learns of each stage's writes before they are made, no object is replaced by one that
// would be refused, and a deletion is bound to the very object that was checked.
//
// Errors quote the API server, and so may hold any value of the objects.
package apply

import (
	"fmt"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/clusterreader"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/runtime/cel"
	"github.com/fluxcd/pkg/runtime/statusreaders"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FieldManager is Flux's, so that either controller can take over from the other and change nothing.
const FieldManager = "kustomize-controller"

const (
	group        = "kustomize.toolkit.fluxcd.io"
	ssaKey       = group + "/ssa"
	forceKey     = group + "/force"
	pruneKey     = group + "/prune"
	reconcileKey = group + "/reconcile"

	// poll is the time between two looks at a few objects that are waited for.
	poll = 200 * time.Millisecond
)

var owner = ssa.Owner{Field: FieldManager, Group: group}

// Options are the controller's settings.
type Options struct {
	// Concurrent is how many objects are tried at once.
	Concurrent int
	// OverrideManagers lose their fields, as kubectl does.
	OverrideManagers []string
	// CacheStatus reads the objects of a health check by listing their kinds, and not one by one.
	CacheStatus bool
	// FailFast ends a health check at the first object that has failed.
	FailFast bool
	// CustomStageKinds are applied after the definitions, and before the rest.
	CustomStageKinds map[schema.GroupKind]struct{}
	// MigrateAPIVersion moves a live object's managed fields to the version that is applied.
	MigrateAPIVersion bool
	// Timeout limits a health check, and the wait for a replaced object to go. DefinitionTimeout limits the wait for a stage of definitions.
	Timeout, DefinitionTimeout time.Duration
}

// Policy is what one Kustomization asks for, checked and ready for use.
type Policy struct {
	kustomization *kustomizev1.Kustomization
	options       Options
	apply         ssa.ApplyOptions
	expressions   func(meta.RESTMapper) engine.StatusReader
}

// ExpressionError is a CEL expression that does not parse.
type ExpressionError struct{ error }

// NewPolicy needs no cluster, so a mistake in the spec shows before any work is done.
func NewPolicy(kustomization *kustomizev1.Kustomization, options Options) (*Policy, error) {
	expressions, err := cel.NewStatusReader(kustomization.Spec.HealthCheckExprs)
	if err != nil {
		return nil, ExpressionError{fmt.Errorf("spec.healthCheckExprs: %w", err)}
	}
	ignored, err := ignoreRules(kustomization.Spec.Ignore)
	if err != nil {
		return nil, err
	}
	return &Policy{kustomization: kustomization, options: options, expressions: expressions, apply: ssa.ApplyOptions{
		ExclusionSelector:    map[string]string{reconcileKey: kustomizev1.DisabledValue, ssaKey: kustomizev1.IgnoreValue},
		IfNotPresentSelector: map[string]string{ssaKey: kustomizev1.IfNotPresentValue},
		DriftIgnoreRules:     ignored,
		Cleanup:              cleanup(options.OverrideManagers),
		MigrateAPIVersion:    options.MigrateAPIVersion,
	}}, nil
}

func ignoreRules(specified []kustomizev1.IgnoreRule) ([]jsondiff.IgnoreRule, error) {
	var rules []jsondiff.IgnoreRule
	for i, rule := range specified {
		for j, path := range rule.Paths {
			if len(path) < 2 || path[0] != '/' {
				return nil, fmt.Errorf("spec.ignore[%d].paths[%d]: %q is not a JSON pointer to a field, such as /spec/replicas", i, j, path)
			}
		}
		converted := jsondiff.IgnoreRule{Paths: rule.Paths}
		if target := rule.Target; target != nil {
			converted.Selector = &jsondiff.Selector{
				Group: target.Group, Version: target.Version, Kind: target.Kind, Namespace: target.Namespace, Name: target.Name,
				LabelSelector: target.LabelSelector, AnnotationSelector: target.AnnotationSelector,
			}
		}
		if _, err := jsondiff.NewSelectorRegex(converted.Selector); err != nil {
			return nil, fmt.Errorf("spec.ignore[%d].target: %w", i, err)
		}
		rules = append(rules, converted)
	}
	return rules, nil
}

// cleanup takes over the fields that people have set by hand, so that the next apply removes those that the source lacks.
func cleanup(overridden []string) ssa.ApplyCleanupOptions {
	const applied, updated = metav1.ManagedFieldsOperationApply, metav1.ManagedFieldsOperationUpdate
	managers := []ssa.FieldManager{{Name: "before-first-apply", OperationType: updated}, {Name: FieldManager, OperationType: updated}}
	// Names match by prefix, as in Flux: kubectl has a manager for each of its commands, such as kubectl-edit.
	for _, name := range append([]string{"kubectl"}, overridden...) {
		managers = append(managers, ssa.FieldManager{Name: name, OperationType: applied}, ssa.FieldManager{Name: name, OperationType: updated})
	}
	return ssa.ApplyCleanupOptions{
		FieldManagers: managers,
		Annotations:   []string{corev1.LastAppliedConfigAnnotation, group + "/checksum", "fluxcd.io/sync-checksum"},
		Labels:        []string{"fluxcd.io/sync-gc-mark"},
		Exclusions:    map[string]string{ssaKey: kustomizev1.MergeValue},
	}
}

// Applier carries a Policy out on one cluster.
type Applier struct {
	*Policy
	// Trusted is what an earlier Apply of the same Policy found. It may be nil.
	Trusted Unchanged
	// Protected, if set, names the live objects that force does not delete.
	Protected func(live *unstructured.Unstructured) bool
	// Postponed, if set, is asked before a live object is updated. One that it names is left as it is.
	Postponed func(live, object *unstructured.Unstructured) bool
	// Superseded is closed once there is something newer to apply, which ends the waits of Apply. It may be nil.
	Superseded <-chan struct{}

	client  client.Client
	manager *ssa.ResourceManager
	poller  *polling.StatusPoller
}

// On gives an Applier that acts through a client with no cache.
func (p *Policy) On(cluster client.Client) *Applier {
	cluster = exactClient{cluster}
	mapper := cluster.RESTMapper()
	polled := polling.Options{CustomStatusReaders: []engine.StatusReader{p.expressions(mapper), statusreaders.NewCustomJobStatusReader(mapper)}}
	if !p.options.CacheStatus {
		polled.ClusterReaderFactory = engine.ClusterReaderFactoryFunc(clusterreader.NewDirectClusterReader)
	}
	return &Applier{Policy: p, client: cluster, manager: ssa.NewResourceManager(cluster, nil, owner), poller: polling.NewStatusPoller(cluster, mapper, polled)}
}
