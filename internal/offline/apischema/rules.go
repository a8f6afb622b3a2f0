package apischema

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// choices has the values of the types whose sets have long been the same.
var choices = map[reflect.Type][]string{
	reflect.TypeFor[corev1.PullPolicy]():                 {"Always", "IfNotPresent", "Never"},
	reflect.TypeFor[corev1.Protocol]():                   {"TCP", "UDP", "SCTP"},
	reflect.TypeFor[corev1.RestartPolicy]():              {"Always", "OnFailure", "Never"},
	reflect.TypeFor[corev1.ServiceType]():                {"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"},
	reflect.TypeFor[corev1.PersistentVolumeAccessMode](): {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"},
	reflect.TypeFor[appsv1.DeploymentStrategyType]():     {"Recreate", "RollingUpdate"},
	reflect.TypeFor[batchv1.ConcurrencyPolicy]():         {"Allow", "Forbid", "Replace"},
	reflect.TypeFor[networkingv1.PathType]():             {"Exact", "Prefix", "ImplementationSpecific"},
}

func checkChoice(text string, goType reflect.Type, path string) []Fault {
	if allowed := choices[goType]; allowed != nil && text != "" && !slices.Contains(allowed, text) {
		return []Fault{{Field: path, Message: "must be one of " + strings.Join(allowed, ", ")}}
	}
	return nil
}

func invalid(path *field.Path, value any, messages []string) (faults field.ErrorList) {
	for _, message := range messages {
		faults = append(faults, field.Invalid(path, value, message))
	}
	return faults
}

// checkRules has the API server's rules that are most often broken. Its own code for them is no library.
func (in Input) checkRules(typed runtime.Object) []Fault {
	metadata, spec, name := field.NewPath("metadata"), field.NewPath("spec"), in.Object.GetName()
	faults := slices.Concat(metavalidation.ValidateLabels(in.Object.GetLabels(), metadata.Child("labels")),
		apivalidation.ValidateAnnotations(in.Object.GetAnnotations(), metadata.Child("annotations")))
	// It fails where a placeholder stands for what is no text.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(in.Object.Object, typed) != nil {
		return in.describe(faults)
	}
	checkName := validation.IsDNS1123Subdomain
	switch object := typed.(type) {
	case *appsv1.Deployment:
		faults = append(faults, in.checkWorkload(object.Spec.Selector, object.Spec.Template)...)
	case *appsv1.DaemonSet:
		faults = append(faults, in.checkWorkload(object.Spec.Selector, object.Spec.Template)...)
	case *appsv1.StatefulSet:
		for _, claim := range object.Spec.VolumeClaimTemplates {
			object.Spec.Template.Spec.Volumes = append(object.Spec.Template.Spec.Volumes, corev1.Volume{Name: claim.Name})
		}
		faults = append(faults, in.checkWorkload(object.Spec.Selector, object.Spec.Template)...)
	case *batchv1.Job:
		faults = append(faults, in.checkJob(object.Spec, spec)...)
	case *batchv1.CronJob:
		faults = slices.Concat(faults, checkSchedule(object.Spec.Schedule), in.checkJob(object.Spec.JobTemplate.Spec, spec.Child("jobTemplate", "spec")))
	case *corev1.Service:
		faults, checkName = append(faults, checkPorts(object.Spec.Ports)...), validation.IsDNS1123Label
	case *networkingv1.Ingress:
		faults = append(faults, checkPaths(object.Spec.Rules)...)
	case *corev1.Namespace:
		checkName = validation.IsDNS1123Label
	case *corev1.ConfigMap:
		for key := range object.Data {
			faults = append(faults, invalid(field.NewPath("data").Key(key), key, validation.IsConfigMapKey(key))...)
		}
	case *corev1.Secret, *corev1.ServiceAccount, *corev1.PersistentVolumeClaim:
	default:
		// Other kinds, such as roles, allow more in a name.
		return in.describe(faults)
	}
	return in.describe(append(faults, invalid(metadata.Child("name"), name, checkName(name))...))
}

func checkPorts(ports []corev1.ServicePort) (faults field.ErrorList) {
	for i, port := range ports {
		path := field.NewPath("spec", "ports").Index(i)
		faults = append(faults, invalid(path.Child("port"), port.Port, validation.IsValidPortNum(int(port.Port)))...)
		if len(ports) > 1 && port.Name == "" {
			faults = append(faults, field.Required(path.Child("name"), "is required where there are several ports"))
		}
	}
	return faults
}

func checkPaths(rules []networkingv1.IngressRule) (faults field.ErrorList) {
	for i, rule := range rules {
		if rule.HTTP == nil {
			continue
		}
		for j, path := range rule.HTTP.Paths {
			if path.PathType == nil {
				faults = append(faults, field.Required(field.NewPath("spec", "rules").Index(i).Child("http", "paths").Index(j).Child("pathType"), ""))
			}
		}
	}
	return faults
}
