package schemas

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var dataPath = field.NewPath("data")

// ValidateWithoutCRD finds what the API server would refuse in an object's metadata, and in a Secret's or ConfigMap's keys.
// Its own checks of these kinds are in no library.
func ValidateWithoutCRD(object map[string]any) field.ErrorList {
	faults := validateMetadata(object, true)
	if object["apiVersion"] != "v1" || object["kind"] != "Secret" && object["kind"] != "ConfigMap" {
		return faults
	}
	var secret corev1.Secret
	var err error
	if object["kind"] == "Secret" {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object, &secret)
	} else {
		var configMap corev1.ConfigMap
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object, &configMap)
		secret.Data = map[string][]byte{}
		maps.Copy(secret.Data, configMap.BinaryData)
		for key, text := range configMap.Data {
			secret.Data[key] = []byte(text)
		}
	}
	if err != nil {
		return append(faults, field.Invalid(dataPath, field.OmitValueType{}, err.Error()))
	}
	return slices.Concat(faults, validateKeys(secret.Data), validateType(&secret))
}

func validateMetadata(object map[string]any, namespaced bool) field.ErrorList {
	path := field.NewPath("metadata")
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return field.ErrorList{field.TypeInvalid(path, field.OmitValueType{}, err.Error())}
	}
	if !found {
		metadata = &metav1.ObjectMeta{}
	}
	// The server sets these itself.
	metadata.ManagedFields = nil
	if !namespaced {
		metadata.Namespace = ""
	}
	return append(unknownFields(unknown), apivalidation.ValidateObjectMeta(metadata, namespaced, apivalidation.NameIsDNSSubdomain, path)...)
}

func validateKeys(data map[string][]byte) (faults field.ErrorList) {
	size := 0
	for key, value := range data {
		size += len(value)
		for _, rule := range validation.IsConfigMapKey(key) {
			faults = append(faults, field.Invalid(dataPath.Key(key), key, rule))
		}
	}
	if size > corev1.MaxSecretSize {
		faults = append(faults, field.TooLong(dataPath, "", corev1.MaxSecretSize))
	}
	return faults
}

// requiredKeys lists, for each type of Secret, groups of keys of which it needs at least one.
var requiredKeys = map[corev1.SecretType][][]string{
	corev1.SecretTypeTLS:              {{corev1.TLSCertKey}, {corev1.TLSPrivateKeyKey}},
	corev1.SecretTypeBasicAuth:        {{corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey}},
	corev1.SecretTypeSSHAuth:          {{corev1.SSHAuthPrivateKey}},
	corev1.SecretTypeDockercfg:        {{corev1.DockerConfigKey}},
	corev1.SecretTypeDockerConfigJson: {{corev1.DockerConfigJsonKey}},
}

func validateType(secret *corev1.Secret) (faults field.ErrorList) {
	for _, group := range requiredKeys[secret.Type] {
		key := group[0]
		switch {
		case !slices.ContainsFunc(group, func(key string) bool { _, found := secret.Data[key]; return found }):
			faults = append(faults, field.Required(dataPath.Key(key), "the Secret's type needs it"))
		case (key == corev1.DockerConfigKey || key == corev1.DockerConfigJsonKey) && json.Unmarshal(secret.Data[key], &map[string]any{}) != nil:
			faults = append(faults, field.Invalid(dataPath.Key(key), field.OmitValueType{}, "must be a JSON object"))
		}
	}
	return faults
}
