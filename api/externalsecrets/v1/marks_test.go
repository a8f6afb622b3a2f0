package v1_test

import (
	"crypto/sha3"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestALongNameGetsAHashedFieldManager(t *testing.T) {
	manager := func(name string) string {
		return (&v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Name: name}}).FieldManager()
	}
	longest := strings.Repeat("a", 63-len("externalsecrets.external-secrets.io/"))
	assert.Equal(t, "externalsecrets.external-secrets.io/"+longest, manager(longest))
	assert.Equal(t, fmt.Sprintf("externalsecrets.external-secrets.io/sha3/%x", sha3.Sum224([]byte(longest+"a"))), manager(longest+"a"))
}

func TestTheTransitionTimeMovesOnlyWithTheStatus(t *testing.T) {
	long := metav1.Unix(1, 0)
	failing := v1.Conditions{{Type: "Ready", Status: metav1.ConditionFalse, LastTransitionTime: long}}
	assert.Equal(t, long, failing.WithReady(metav1.ConditionFalse, "Other", "cause").Ready().LastTransitionTime)
	assert.True(t, failing.WithReady(metav1.ConditionTrue, "Synced", "").Ready().LastTransitionTime.After(long.Time))
}
