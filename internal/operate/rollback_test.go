package operate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestChooseRevision(t *testing.T) {
	// Each character is the version that a revision read, from the oldest on.
	with := func(versions string, rolledBackFrom rune) *v1.ExternalSecret {
		es := &v1.ExternalSecret{}
		for i, version := range versions {
			es.Status.History = append(v1.History{{Number: int64(i + 1), RolledBackFrom: version == rolledBackFrom, Versions: []v1.SecretVersion{{Key: "db", Version: string(version)}}}}, es.Status.History...)
		}
		return es
	}
	for _, test := range []struct {
		versions       string
		rolledBackFrom rune
		want           int64
	}{{"12", 0, 1}, {"1222", 0, 1}, {"1232", '3', 1}, {"1213", '2', 3}, {"12134", '3', 3}} {
		revision, err := ChooseRevision(with(test.versions, test.rolledBackFrom), 0)
		require.NoError(t, err)
		assert.Equal(t, test.want, revision.Number, test.versions)
	}

	_, err := ChooseRevision(with("121", '2'), 0)
	require.ErrorContains(t, err, "no earlier revision")
	_, err = ChooseRevision(with("12", 0), 7)
	require.EqualError(t, err, "its history has no revision 7; the newest is 2")
	es := with("123", 0)
	es.Status.History[1].NoRollback = "the store keeps no versions"
	_, err = ChooseRevision(es, 0)
	require.EqualError(t, err, "revision 2 cannot be restored: the store keeps no versions")
}
