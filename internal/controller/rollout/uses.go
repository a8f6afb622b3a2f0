package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// uses is a set of objectIDs.
type uses struct{ sets.Set[string] }

func (u uses) secret(name string)    { u.Insert(objectID(v1.SecretKind, name)) }
func (u uses) configMap(name string) { u.Insert(objectID(v1.ConfigMapKind, name)) }

// usedBy lists what is in a pod's environment and in these of its volumes. An image pull secret is read again for each pull, and is not among them.
func usedBy(pod *corev1.PodSpec, volumes []corev1.Volume) uses {
	used := uses{sets.New[string]()}
	for _, volume := range volumes {
		used.addVolume(volume.VolumeSource)
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		used.addEnvironment(&container)
	}
	return used
}

func mountedVolumes(pod *corev1.PodSpec) []corev1.Volume {
	mounted := sets.New[string]()
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			mounted.Insert(mount.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(pod.Volumes), func(volume corev1.Volume) bool { return !mounted.Has(volume.Name) })
}

func (u uses) addVolume(volume corev1.VolumeSource) {
	switch {
	case volume.Secret != nil:
		u.secret(volume.Secret.SecretName)
	case volume.ConfigMap != nil:
		u.configMap(volume.ConfigMap.Name)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				u.secret(source.Secret.Name)
			}
			if source.ConfigMap != nil {
				u.configMap(source.ConfigMap.Name)
			}
		}
	}
}

func (u uses) addEnvironment(container *corev1.Container) {
	for _, from := range container.EnvFrom {
		if from.SecretRef != nil {
			u.secret(from.SecretRef.Name)
		}
		if from.ConfigMapRef != nil {
			u.configMap(from.ConfigMapRef.Name)
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			u.secret(from.SecretKeyRef.Name)
		case from.ConfigMapKeyRef != nil:
			u.configMap(from.ConfigMapKeyRef.Name)
		}
	}
}
