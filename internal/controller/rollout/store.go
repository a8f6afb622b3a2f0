package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/kube/fingerprint"
)

const (
	statePrefix = "inlay-rollout-"
	// namespaceLabel holds the namespace that a stored state is for.
	namespaceLabel = "inlay.dev/rollout-ledger"
	stateKey       = "ledger.json"
)

// recordStore keeps the namespaces' states and the fingerprint key in the controller's namespace. Where it may not, they last as long as the process.
type recordStore struct {
	configMaps corev1client.ConfigMapInterface
	secrets    corev1client.SecretInterface

	// held has a *namespaceState for each namespace.
	held sync.Map

	keyMutex sync.Mutex
	key      *fingerprint.Key
}

// isClosed reports a refusal that no retry will fix: for want of a right or the namespace, by an admission policy, or for size.
func isClosed(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// loadKey is first called for the first tracked object, so that a cluster with none gets no key.
func (s *recordStore) loadKey(ctx context.Context) (fingerprint.Key, error) {
	s.keyMutex.Lock()
	defer s.keyMutex.Unlock()
	if s.key == nil {
		key, err := fingerprint.Load(ctx, s.secrets)
		if isClosed(err) {
			log.FromContext(ctx).Error(err, "the fingerprint key cannot be kept, so a change made while the controller is down will restart nothing")
			key = fingerprint.Random()
		} else if err != nil {
			return key, fmt.Errorf("reading the fingerprint key: %w", err)
		}
		s.key = &key
	}
	return *s.key, nil
}

// load gives a namespace's stored state, which must not be changed.
func (s *recordStore) load(ctx context.Context, namespace string) (*namespaceState, error) {
	if held, found := s.held.Load(namespace); found {
		return held.(*namespaceState), nil
	}

	stored, err := s.configMaps.Get(ctx, statePrefix+namespace, metav1.GetOptions{})
	switch {
	case isClosed(err):
		return &namespaceState{}, nil
	case err != nil:
		return nil, fmt.Errorf("reading the rollout state: %w", err)
	case stored.Labels[namespaceLabel] != namespace:
		return nil, fmt.Errorf("the ConfigMap %s/%s is in the place of the rollout state, and lacks its label %s", stored.Namespace, stored.Name, namespaceLabel)
	}
	loaded := &namespaceState{}
	if err := json.Unmarshal([]byte(stored.Data[stateKey]), loaded); err != nil {
		log.FromContext(ctx).Error(err, "the rollout state cannot be read, and starts empty", "configMap", stored.Name)
		loaded = &namespaceState{}
	}
	loaded.version = stored.ResourceVersion
	return loaded, nil
}

// save puts next in the place of previous. It fails if another process has written the stored state meanwhile.
func (s *recordStore) save(ctx context.Context, namespace string, previous, next *namespaceState) error {
	var err error
	if !next.equalButForVersions(previous) {
		next.version, err = s.write(ctx, namespace, next)
	}
	if isClosed(err) {
		log.FromContext(ctx).Error(err, "the rollout state cannot be saved, so a change made while the controller is down may restart nothing")
		next.version, err = previous.version, nil
		// The next process would take what an outdated stored state lacks for changes, and restart for them again.
		if _, err := s.write(ctx, namespace, &namespaceState{version: previous.version}); err == nil {
			next.version = ""
		}
	}

	switch {
	case next.isEmpty() || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		s.held.Delete(namespace)
	case err != nil:
		s.held.Store(namespace, previous)
	default:
		s.held.Store(namespace, next)
	}
	if err != nil {
		return fmt.Errorf("writing the rollout state: %w", err)
	}
	return nil
}

func (s *recordStore) write(ctx context.Context, namespace string, next *namespaceState) (version string, err error) {
	name := statePrefix + namespace
	if next.isEmpty() {
		if next.version != "" {
			err = s.configMaps.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(next.version))
		}
		return "", client.IgnoreNotFound(err)
	}
	text, err := json.Marshal(next)
	if err != nil {
		return "", err
	}
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{namespaceLabel: namespace}, ResourceVersion: next.version},
		Data:       map[string]string{stateKey: string(text)},
	}
	if next.version != "" {
		if stored, err := s.configMaps.Update(ctx, configMap, metav1.UpdateOptions{FieldManager: fieldManager}); !apierrors.IsNotFound(err) {
			return stored.GetResourceVersion(), err
		}
		configMap.ResourceVersion = ""
	}
	stored, err := s.configMaps.Create(ctx, configMap, metav1.CreateOptions{FieldManager: fieldManager})
	return stored.GetResourceVersion(), err
}
