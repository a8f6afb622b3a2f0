package build

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/redact"
)

// secrets collects what one build must keep out of messages.
type secrets struct {
	// decrypted are the values that SOPS had encrypted, and substituted those of secret variables, by name.
	decrypted   []string
	substituted map[string]string
	// holders are the Secrets, and the objects in which a string function may have changed a secret value.
	holders []map[string]any
	// touched says that the object at hand received a secret variable.
	touched bool
}

func (s *secrets) addVariable(name, value string) {
	if s.substituted == nil {
		s.substituted = map[string]string{}
	}
	s.substituted[name], s.touched = value, true
}

// note is called with each finished object.
func (s *secrets) note(object *unstructured.Unstructured) {
	if s.touched || isSecret(object) {
		s.holders = append(s.holders, object.DeepCopy().Object)
	}
	s.touched = false
}

func (s *secrets) values() map[string][]byte {
	values := map[string][]byte{}
	for i, value := range s.decrypted {
		values[strconv.Itoa(i)] = []byte(value)
	}
	for name, value := range s.substituted {
		values["$"+name] = []byte(value)
	}
	return values
}

func (s *secrets) mask(text string) string {
	if s == nil || len(s.decrypted)+len(s.substituted) == 0 {
		return text
	}
	return redact.New(s.values()).Text(text)
}

// Redact takes decrypted values, secret variables and the data of Secrets out of an error about the Objects,
// such as the API server's refusal of one. errors.Is and the predicates of apierrors still work.
func (r Result) Redact(err error) error {
	if err == nil || r.secrets == nil || len(r.secrets.decrypted)+len(r.secrets.holders) == 0 {
		return err
	}
	return redact.New(r.secrets.values(), r.secrets.holders...).Error(err)
}

// Mask takes decrypted values and secret variables out of one line of text, such as an object's name.
func (r Result) Mask(line string) string { return r.secrets.mask(line) }
