package replication

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const leftoversName = "inlay-replication-leftovers"

// leftovers records the unmarked objects that were taken for copies. Once their source changes or goes, nothing else keeps them from
// spreading their own data. They are not Inlay's to annotate, so the record is a ConfigMap in the controller's namespace.
type leftovers struct {
	configMaps corev1client.ConfigMapInterface
	// writing orders the writes, without holding up the groups that need none.
	writing sync.Mutex

	mutex sync.Mutex
	// Both hold a line of IDs for each group. current is nil until it is loaded, and stored is what the ConfigMap has.
	current, stored map[string]string
}

// leftoverID changes when the object is created again or gets annotations of its own.
func (c *candidate) leftoverID() string { return digest(string(c.UID) + c.annotationsKey()) }

// leftoverKey is a digest because a kind and a name can be too long for a ConfigMap's key.
func leftoverKey(group request) string { return digest(group.Kind + "/" + group.Name) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// load gives the IDs of a group's leftovers.
func (l *leftovers) load(ctx context.Context, group request) ([]string, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.current == nil {
		record, err := l.configMaps.Get(ctx, leftoversName, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the ConfigMap %s: %w", leftoversName, err)
		}
		l.current, l.stored = map[string]string{}, record.Data
		maps.Copy(l.current, l.stored)
	}
	return strings.Fields(l.current[leftoverKey(group)]), nil
}

// save follows a load. The IDs count in this process even if it fails.
func (l *leftovers) save(ctx context.Context, group request, ids []string) error {
	key, line := leftoverKey(group), strings.Join(slices.Sorted(slices.Values(ids)), " ")
	l.mutex.Lock()
	l.current[key] = line
	if line == "" {
		delete(l.current, key)
	}
	isStored := l.stored[key] == line
	l.mutex.Unlock()
	if isStored {
		return nil
	}
	return l.write(ctx)
}

func (l *leftovers) write(ctx context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mutex.Lock()
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: leftoversName}, Data: maps.Clone(l.current)}
	l.mutex.Unlock()

	_, err := l.configMaps.Update(ctx, record, metav1.UpdateOptions{FieldManager: fieldManager})
	if apierrors.IsNotFound(err) {
		_, err = l.configMaps.Create(ctx, record, metav1.CreateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return fmt.Errorf("writing the ConfigMap %s: %w", leftoversName, err)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.stored = record.Data
	return nil
}
