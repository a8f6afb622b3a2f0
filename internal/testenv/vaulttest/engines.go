package vaulttest

import (
	"crypto/rand"
	"net"
	"strings"
	"testing"

	"beryju.io/ldap"
	vault "github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/require"
)

// Mount adds an engine at a path that no other test has.
func (s *Server) Mount(t testing.TB, engine string) string {
	t.Helper()
	path := strings.ToLower(rand.Text())
	require.NoError(t, s.Client.Sys().Mount(path, &vault.MountInput{Type: engine}))
	return path
}

// Write fails the test on an error.
func (s *Server) Write(t testing.TB, path string, data map[string]any) {
	t.Helper()
	_, err := s.Client.Logical().Write(path, data)
	require.NoError(t, err)
}

// CertificateRole makes a PKI role whose certificates have no lease, and gives the path that issues one.
func (s *Server) CertificateRole(t testing.TB, lifetime string) string {
	t.Helper()
	mount := s.Mount(t, "pki")
	s.Write(t, mount+"/root/generate/internal", map[string]any{"common_name": "root", "key_type": "ec"})
	s.Write(t, mount+"/roles/app", map[string]any{"allow_any_name": true, "require_cn": false, "key_type": "ec", "ttl": lifetime})
	return mount + "/issue/app"
}

// StaticRole has Vault rotate the password of a user in an LDAP directory on loopback, and gives the path that reads it.
func (s *Server) StaticRole(t testing.TB, period string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := ldap.NewServer()
	server.BindFunc("", directory{})
	server.SearchFunc("", directory{})
	server.ModifyFunc("", directory{})
	// A server that fails shows in Vault's answer below.
	go func() { _ = server.Serve(listener) }()

	mount := s.Mount(t, "ldap")
	t.Cleanup(func() {
		require.NoError(t, s.Client.Sys().Unmount(mount))
		close(server.Quit)
	})
	s.Write(t, mount+"/config", map[string]any{"url": "ldap://" + listener.Addr().String(), "binddn": "cn=admin,dc=example", "bindpass": "admin", "userdn": "dc=example"})
	s.Write(t, mount+"/static-role/app", map[string]any{"username": "app", "dn": userName, "rotation_period": period})
	return mount + "/static-cred/app"
}

const userName = "cn=app,dc=example"

// directory has one user, and accepts every login and change.
type directory struct{}

func (directory) Bind(ldap.BindRequest, net.Conn) (ldap.LDAPResultCode, error) {
	return ldap.LDAPResultSuccess, nil
}

func (directory) Search(string, ldap.SearchRequest, net.Conn) (ldap.ServerSearchResult, error) {
	user := &ldap.Entry{DN: userName, Attributes: []*ldap.EntryAttribute{{Name: "cn", Values: []string{"app"}}, {Name: "objectClass", Values: []string{"person"}}}}
	return ldap.ServerSearchResult{Entries: []*ldap.Entry{user}}, nil
}

func (directory) Modify(string, ldap.ModifyRequest, net.Conn) (ldap.LDAPResultCode, error) {
	return ldap.LDAPResultSuccess, nil
}
