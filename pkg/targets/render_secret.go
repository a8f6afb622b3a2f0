package targets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	serviceAccountTokenType  = string(corev1.SecretTypeServiceAccountToken)
	serviceAccountAnnotation = corev1.ServiceAccountNameKey
)

// checkCredential refuses a Secret that the cluster would accept, or fill, as a credential of its own.
// A Secret with no type is created as Opaque. One that exists keeps its type, which Plan checks.
func checkCredential(secretType string, annotations map[string]string) error {
	_, namesAccount := annotations[serviceAccountAnnotation]
	switch {
	case secretType == string(corev1.SecretTypeBootstrapToken):
		return errors.New("a bootstrap token is a credential of the cluster and cannot be a target")
	case namesAccount && secretType == serviceAccountTokenType:
		return errors.New("a service-account-token Secret may not name a ServiceAccount")
	}
	return nil
}

func (d *draft) checkSecret() error {
	secretType, _ := d.object.Object["type"].(string)
	err := checkCredential(secretType, d.annotations)
	// Under the other policies the keys that a type needs may be someone else's.
	if policy := d.es.Spec.Target.Creation(); err == nil && (policy == v1.CreationOwner || policy == v1.CreationOrphan) {
		err = d.checkTypeKeys(corev1.SecretType(secretType))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.credentialOrigin, err)
	}
	return nil
}

// checkTypeKeys says before any write, and with no cluster, what the API server would refuse.
func (d *draft) checkTypeKeys(secretType corev1.SecretType) error {
	needOneOf := func(keys ...string) error {
		if slices.ContainsFunc(keys, func(key string) bool { _, found := d.keys[key]; return found }) {
			return nil
		}
		return fmt.Errorf("a Secret of type %s needs the key %s", secretType, strings.Join(keys, " or "))
	}
	needJSON := func(key string) error {
		if err := needOneOf(key); err != nil {
			return err
		}
		var object map[string]json.RawMessage
		if json.Unmarshal([]byte(d.keys[key].bytes), &object) != nil {
			return fmt.Errorf("a Secret of type %s needs a JSON object in %s; write values in it with toJson", secretType, key)
		}
		return nil
	}
	switch secretType {
	case corev1.SecretTypeTLS:
		return cmp.Or(needOneOf(corev1.TLSCertKey), needOneOf(corev1.TLSPrivateKeyKey))
	case corev1.SecretTypeBasicAuth:
		return needOneOf(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
	case corev1.SecretTypeSSHAuth:
		if d.keys[corev1.SSHAuthPrivateKey].bytes == "" {
			return fmt.Errorf("a Secret of type %s needs a value in %s", secretType, corev1.SSHAuthPrivateKey)
		}
	case corev1.SecretTypeDockercfg:
		return needJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		return needJSON(corev1.DockerConfigJsonKey)
	}
	return nil
}
