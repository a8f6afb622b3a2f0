package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// ErrHostNotAllowed is the refusal of a namespaced store whose host the operator has not listed. Open gives it.
var ErrHostNotAllowed = errors.New("a SecretStore reaches only the hosts in the controller's --webhook-allowed-hosts")

const anyHost = "*"

var (
	hostName     = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)
	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// CheckHosts refuses an entry that is not a host or *.suffix, with or without a port, or * for all hosts.
func CheckHosts(allowedHosts []string) error {
	for _, entry := range allowedHosts {
		name, _ := splitEntry(entry)
		if _, err := netip.ParseAddr(name); err != nil && name != anyHost && !hostName.MatchString(strings.TrimPrefix(name, "*.")) {
			return fmt.Errorf("%q is not a host, host:port or *.suffix", entry)
		}
	}
	return nil
}

func splitEntry(entry string) (name, port string) {
	entry = strings.ToLower(strings.TrimSpace(entry))
	if _, err := netip.ParseAddr(entry); err == nil {
		return entry, ""
	}
	address := url.URL{Host: entry}
	return address.Hostname(), address.Port()
}

type hostList []string

func (l hostList) admits(store v1.ObjectReference, origin *url.URL) bool {
	host, hostPort := strings.ToLower(origin.Hostname()), cmp.Or(origin.Port(), defaultPorts[origin.Scheme])
	return store.Namespace == "" || slices.ContainsFunc(l, func(entry string) bool {
		name, port := splitEntry(entry)
		// An IPv6 address with a zone could end in any suffix.
		below := strings.HasPrefix(name, "*.") && strings.HasSuffix(host, name[1:]) && hostName.MatchString(host)
		return (name == anyHost || name == host || below) && (port == "" || port == hostPort)
	})
}
