package testenv

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnAddressIsGivenOutOnce(t *testing.T) {
	given := map[string]bool{}
	for range 300 {
		address, err := FreeAddress()
		require.NoError(t, err)
		require.False(t, given[address], address)
		given[address] = true

		listener, err := net.Listen("tcp", address)
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
