package build

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/redact"
)

var variableUse = regexp.MustCompile(`\$\{#?(\w+)`)

// secrets collects what one build must keep out of messages.
type secrets struct {
	// decrypted are the values that SOPS had encrypted, and substituted those of secret variables, by name.
	decrypted   []string
	substituted map[string]string
	// holders are the Secrets, and the objects in which a string function may have changed a secret value.
	holders []map[string]any
	// touched says that the object at hand received a secret variable.
	touched bool

	names redact.Names
	built map[redact.Name]*unstructured.Unstructured
}

// newSecrets knows the names of the objects that a Kustomization prunes and waits for.
func newSecrets(kustomization *kustomizev1.Kustomization) *secrets {
	s := &secrets{substituted: map[string]string{}, built: map[redact.Name]*unstructured.Unstructured{}}
	if inventory := kustomization.Status.Inventory; inventory != nil {
		for _, entry := range inventory.Entries {
			if id, err := object.ParseObjMetadata(entry.ID); err == nil {
				name := redact.Name{Kind: id.GroupKind.Kind, Namespace: id.Namespace, Name: id.Name}
				s.names.Add(name, name)
			}
		}
	}
	for _, check := range kustomization.Spec.HealthChecks {
		for _, namespace := range []string{check.Namespace, kustomization.Namespace, ""} {
			name := redact.Name{Kind: check.Kind, Namespace: namespace, Name: check.Name}
			s.names.Add(name, name)
		}
	}
	return s
}

func nameOf(object *unstructured.Unstructured) redact.Name {
	return redact.Name{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (s *secrets) addVariable(name, value string) {
	s.substituted[name], s.touched = value, true
}

// note is called with each finished object, and the name that it had before substitution.
func (s *secrets) note(object *unstructured.Unstructured, written redact.Name) {
	actual := nameOf(object)
	shown := actual
	if s.usesSecret(written.Namespace) {
		shown.Namespace = written.Namespace
	}
	if s.usesSecret(written.Name) {
		shown.Name = written.Name
	}
	// kustomize gives a namespace to every kind that it does not know, and a cluster-scoped one loses it later.
	for range 2 {
		s.names.Add(actual, shown)
		s.built[actual] = object
		actual.Namespace, shown.Namespace = "", ""
	}

	if s.touched || isSecret(object) {
		s.holders = append(s.holders, object.DeepCopy().Object)
	}
	s.touched = false
}

func (s *secrets) usesSecret(text string) bool {
	return slices.ContainsFunc(variableUse.FindAllStringSubmatch(text, -1), func(use []string) bool { return s.substituted[use[1]] != "" })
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
	if len(s.decrypted)+len(s.substituted) == 0 {
		return text
	}
	return redact.New(s.values()).Text(text)
}

// Redact takes values out of an error about the Objects, such as the API server's refusal of one: those that were decrypted,
// secret variables, the data of Secrets, and whatever a live object holds and its successor does not. A live object may be nil.
// Names in the form Kind/namespace/name stay, as Mask gives them. errors.Is and the predicates of apierrors still work.
func (r Result) Redact(err error, live ...*unstructured.Unstructured) error {
	if err == nil {
		return nil
	}
	s := cmp.Or(r.secrets, &secrets{})
	holders := slices.Clone(s.holders)
	for _, object := range live {
		if object == nil {
			continue
		}
		// Nothing tells any more whether an old value came from a secret.
		var successor map[string]any
		if built := s.built[nameOf(object)]; built != nil {
			successor = built.Object
		}
		holders = append(holders, redact.OldValues(object.Object, successor))
	}
	redactor := redact.New(s.values(), holders...).WithNames(s.names)
	if len(s.decrypted)+len(s.holders) == 0 && !redactor.Finds(err.Error()) {
		return err
	}
	return redactor.Error(err)
}

// Mask gives an object's Kind/namespace/name for a message. A part that a secret variable went into is shown as the manifest has it.
func (r Result) Mask(name string) string {
	if r.secrets == nil {
		return name
	}
	return r.secrets.names.Show(name)
}
