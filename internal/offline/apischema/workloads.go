package apischema

import (
	"fmt"
	"slices"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (in Input) checkWorkload(selector *metav1.LabelSelector, template corev1.PodTemplateSpec) field.ErrorList {
	spec := field.NewPath("spec")
	faults := in.checkPod(template.Spec, spec.Child("template", "spec"))
	if selector == nil {
		return append(faults, field.Required(spec.Child("selector"), ""))
	}
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil && !parsed.Matches(labels.Set(template.Labels)) && !in.isOpen(fmt.Sprint(selector, template.Labels)) {
		faults = append(faults, field.Invalid(spec.Child("selector"), nil, "does not match spec.template.metadata.labels"))
	}
	return faults
}

func (in Input) checkJob(job batchv1.JobSpec, path *field.Path) field.ErrorList {
	path = path.Child("template", "spec")
	faults := in.checkPod(job.Template.Spec, path)
	if policy := job.Template.Spec.RestartPolicy; policy == "" || policy == corev1.RestartPolicyAlways {
		faults = append(faults, field.Required(path.Child("restartPolicy"), "must be OnFailure or Never"))
	}
	return faults
}

func checkSchedule(schedule string) (faults field.ErrorList) {
	fault := field.ErrorList{field.Invalid(field.NewPath("spec", "schedule"), nil, "is no valid cron schedule")}
	defer func() {
		// The parser panics on a time zone with nothing after it.
		if recover() != nil {
			faults = fault
		}
	}()
	if _, err := cron.ParseStandard(schedule); err != nil {
		return fault
	}
	return nil
}

func (in Input) checkPod(pod corev1.PodSpec, path *field.Path) (faults field.ErrorList) {
	if len(pod.Containers) == 0 {
		faults = append(faults, field.Required(path.Child("containers"), ""))
	}
	for list, containers := range map[string][]corev1.Container{"containers": pod.Containers, "initContainers": pod.InitContainers} {
		for i, container := range containers {
			faults = append(faults, in.checkContainer(container, pod.Volumes, path.Child(list).Index(i))...)
		}
	}
	return faults
}

func (in Input) checkContainer(container corev1.Container, volumes []corev1.Volume, path *field.Path) field.ErrorList {
	faults := invalid(path.Child("name"), container.Name, validation.IsDNS1123Label(container.Name))
	if container.Image == "" {
		faults = append(faults, field.Required(path.Child("image"), ""))
	}
	for i, port := range container.Ports {
		if port.Name != "" {
			faults = append(faults, invalid(path.Child("ports").Index(i).Child("name"), port.Name, validation.IsValidPortName(port.Name))...)
		}
	}
	for i, mount := range container.VolumeMounts {
		if !in.isOpen(mount.Name) && !slices.ContainsFunc(volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name || in.isOpen(volume.Name) }) {
			faults = append(faults, field.Required(path.Child("volumeMounts").Index(i).Child("name"), "no volume has this name"))
		}
	}
	for name, request := range container.Resources.Requests {
		if limit, limited := container.Resources.Limits[name]; limited && request.Cmp(limit) > 0 {
			faults = append(faults, field.Invalid(path.Child("resources", "requests").Key(string(name)), nil, "is more than its limit"))
		}
	}
	return faults
}
