package testenv

import (
	"fmt"
	"net"
	"sync"
)

// The system gives out no port below 32768 by itself, so none is taken before its server listens, or while that restarts.
const firstPort, lastPort = 20000, 32767

// reserved holds the UDP twin of each port until the process ends, which keeps other tests and packages off it.
var reserved sync.Map

// FreeAddress gives a loopback host:port on which nothing listens, and which no other caller gets.
func FreeAddress() (string, error) {
	var err error
	// Vault takes the port after its own too.
	for port := firstPort; port <= lastPort; port += 2 {
		address := fmt.Sprint("127.0.0.1:", port)
		var twin net.PacketConn
		if twin, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		reserved.Store(address, twin)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("no port from %d to %d is free: %w", firstPort, lastPort, err)
}
