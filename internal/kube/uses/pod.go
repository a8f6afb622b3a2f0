// Package uses finds the Secrets and ConfigMaps that a workload uses, for restarts and for the commands that trace a value.
package uses

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Set holds Secrets and ConfigMaps, with no namespace.
type Set map[v1.ObjectReference]struct{}

// Has reports whether an object is in the set.
func (s Set) Has(kind, name string) bool {
	_, has := s[v1.ObjectReference{Kind: kind, Name: name}]
	return has
}

func (s Set) secret(name string) { s[v1.ObjectReference{Kind: v1.SecretKind, Name: name}] = struct{}{} }

func (s Set) configMap(name string) {
	s[v1.ObjectReference{Kind: v1.ConfigMapKind, Name: name}] = struct{}{}
}

// Contents lists what is in a pod's environment and volumes.
func Contents(pod *corev1.PodSpec) Set { return contents(pod, pod.Volumes) }

// Mounted is Contents without the volumes that no container mounts.
func Mounted(pod *corev1.PodSpec) Set {
	mounted := sets.New[string]()
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			mounted.Insert(mount.Name)
		}
	}
	return contents(pod, slices.DeleteFunc(slices.Clone(pod.Volumes), func(volume corev1.Volume) bool { return !mounted.Has(volume.Name) }))
}

// Needed is Contents with the credentials for pulls and mounts, which the kubelet reads again each time and no restart renews.
func Needed(pod *corev1.PodSpec) Set {
	used := Contents(pod)
	for _, pull := range pod.ImagePullSecrets {
		used.secret(pull.Name)
	}
	for _, volume := range pod.Volumes {
		if volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil {
			used.secret(volume.CSI.NodePublishSecretRef.Name)
		}
	}
	return used
}

func contents(pod *corev1.PodSpec, volumes []corev1.Volume) Set {
	used := Set{}
	for _, volume := range volumes {
		used.addVolume(volume.VolumeSource)
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		used.addEnvironment(&container)
	}
	return used
}

func (s Set) addVolume(volume corev1.VolumeSource) {
	switch {
	case volume.Secret != nil:
		s.secret(volume.Secret.SecretName)
	case volume.ConfigMap != nil:
		s.configMap(volume.ConfigMap.Name)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				s.secret(source.Secret.Name)
			}
			if source.ConfigMap != nil {
				s.configMap(source.ConfigMap.Name)
			}
		}
	}
}

func (s Set) addEnvironment(container *corev1.Container) {
	for _, from := range container.EnvFrom {
		if from.SecretRef != nil {
			s.secret(from.SecretRef.Name)
		}
		if from.ConfigMapRef != nil {
			s.configMap(from.ConfigMapRef.Name)
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			s.secret(from.SecretKeyRef.Name)
		case from.ConfigMapKeyRef != nil:
			s.configMap(from.ConfigMapKeyRef.Name)
		}
	}
}
