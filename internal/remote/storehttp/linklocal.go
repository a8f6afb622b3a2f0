package storehttp

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
)

// ErrLinkLocal keeps a tenant from reading the node's metadata service, which hands out the node's credentials.
var ErrLinkLocal = errors.New("the address is link-local, which only a cluster-scoped store or generator may reach")

// awsLinkLocal is where EC2 serves over IPv6 what it has at 169.254.0.0/16.
var awsLinkLocal = netip.MustParsePrefix("fd00:ec2::/32")

// tenantDialer checks each address after the name has been resolved, so a name cannot stand in for one.
var tenantDialer = &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	return errors.Join(err, checkHost(host))
}}

// checkHost lets any name pass.
func checkHost(host string) error {
	if address, _ := netip.ParseAddr(host); address.Unmap().IsLinkLocalUnicast() || awsLinkLocal.Contains(address.WithZone("")) {
		return ErrLinkLocal
	}
	return nil
}
