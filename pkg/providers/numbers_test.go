package providers

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNumbersAreRespelledOnlyIfTheyStayTheSame(t *testing.T) {
	for written, want := range map[string]string{
		"1.50": "1.5", "1e3": "1000", "0.0": "0", "-2.50E-1": "-0.25", "0.30000000000000004": "0.30000000000000004", "1e21": "1000000000000000000000",
		"1234567890123456789": "1234567890123456789", "0.12345678901234567890": "0.12345678901234567890",
		"1.234567890123456789e18": "1.234567890123456789e18", "1e999": "1e999", "1e-999": "1e-999",
	} {
		document := []byte(`{"n": ` + written + `}`)
		value, _ := Property(document, "n")
		assert.Equal(t, want, string(value))
		members, err := SplitCompact(document)
		require.NoError(t, err)
		assert.Equal(t, want, string(members["n"]))
	}
}

func TestNoNumberChangesItsValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		written := fmt.Sprintf("%d.%de%d", random.Int64()>>random.IntN(64)-5, random.Int64()>>random.IntN(64), random.IntN(60)-30)
		document := []byte(`{"n": ` + written + `, "list": [` + written + `]}`)
		members, err := SplitCompact(document)
		require.NoError(t, err)
		picked, _ := Property(document, "list.0")
		want, _ := new(big.Rat).SetString(written)
		for _, spelled := range [][]byte{members["n"], members["list"][1 : len(members["list"])-1], picked} {
			got, _ := new(big.Rat).SetString(string(spelled))
			require.Zero(t, want.Cmp(got), "%s became %s", written, spelled)
		}
	}
}
