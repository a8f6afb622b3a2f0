package build

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/sops"
)

// minEncoded is less than the length of any encrypted value in base64.
const minEncoded = 100

// checkCiphertext refuses a finished object that holds an encrypted value, by whatever way it came there. An application
// would take it for its password. It passes where an annotation asks for that, and to a controller that is known to decrypt.
func (d *decrypter) checkCiphertext(object *unstructured.Unstructured) error {
	forOperator := hasSOPSField(object) && strings.Contains(strings.ToLower(object.GetKind()), "sops")
	if decryptionDisabled(object) || forOperator {
		return nil
	}
	if hasSOPSField(object) && !d.enabled {
		return fmt.Errorf("it is encrypted with SOPS, and spec.decryption is not set; %s", keepHint)
	}
	isChild := object.GetKind() == kustomizev1.KustomizationKind && object.GroupVersionKind().Group == kustomizev1.GroupVersion.Group
	path, text := findString(object.Object, nil, func(path []string, text string) bool {
		if isChild && fieldPath(path) == "spec.patches.patch" || d.origins[text].isMAC() {
			return false
		}
		return sops.HoldsValue(text) || sops.HoldsValue(decoded(text))
	})
	if path == nil {
		return nil
	}

	cause := "and no encrypted file of this build has it as a value: it came from a variable or a ConfigMap's generator, or was copied without its sops field"
	if _, isFile := sops.Detect([]byte(text + decoded(text))); !d.enabled {
		cause = "and spec.decryption is not set"
	} else if isFile {
		cause = "and a whole file is decrypted only as a value of a Secret, before substitution"
	}
	return fmt.Errorf("%s is encrypted with SOPS, %s; %s", d.secrets.mask(fieldPath(path)), cause, keepHint)
}

const keepHint = "to apply it encrypted, set the annotation " + decryptAnnotation + ": " + kustomizev1.DisabledValue

// decoded gives what a text holds in base64, or nothing.
func decoded(text string) string {
	if len(text) < minEncoded {
		return ""
	}
	content, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plaintext.Decode(content))
}

// findString gives the first string that matches, with the keys above it, or a nil path.
func findString(node any, path []string, matches func([]string, string) bool) ([]string, string) {
	switch node := node.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if found, text := findString(node[key], append(path, key), matches); found != nil {
				return found, text
			}
		}
	case []any:
		for _, item := range node {
			if found, text := findString(item, path, matches); found != nil {
				return found, text
			}
		}
	case string:
		if matches(path, node) {
			return path, node
		}
	}
	return nil, ""
}
