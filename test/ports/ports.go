// Package ports chooses ports for programs that a test starts, and that cannot say which port they were given.
package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// These are below the range from which the system gives ports to other listeners and to outgoing connections.
// A port from that range can be taken in the moment between its choice and its use.
const (
	lowest = 10_000
	count  = 22_000
)

// The ports of one process follow each other, so that they differ. Each process starts somewhere else.
var (
	first  = rand.Int32N(count)
	chosen atomic.Int32
)

// Free returns an address on loopback at which nothing listens.
func Free() (*net.TCPAddr, error) {
	var err error
	for range 100 {
		addr := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(lowest + (first+chosen.Add(1))%count)}
		var probe *net.TCPListener
		if probe, err = net.ListenTCP("tcp4", addr); err == nil {
			return addr, probe.Close()
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}
