package sops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// logoutTimeout is short, since the token also ends by itself.
const logoutTimeout = 2 * time.Second

// VaultLogin is how to get a token from one server: by Kubernetes auth, or another method that takes a role and a JWT.
type VaultLogin struct {
	// Path is such as auth/kubernetes/login.
	Path        string
	Credentials func(context.Context) (role, jwt string, err error)
}

// vaultSessions has the outcome of a keyring's one login at each server. Trying again for each file could lock the role out.
type vaultSessions struct {
	mutex    sync.Mutex
	byServer map[VaultAddress]vaultSession
}

type vaultSession struct {
	token string
	err   error
}

func (k *Keyring) vaultLogin(ctx context.Context, server VaultAddress, login *VaultLogin) (string, error) {
	k.sessions.mutex.Lock()
	defer k.sessions.mutex.Unlock()
	session, tried := k.sessions.byServer[server]
	if !tried {
		session.token, session.err = k.logIn(ctx, server, login)
		if k.sessions.byServer == nil {
			k.sessions.byServer = map[VaultAddress]vaultSession{}
		}
		k.sessions.byServer[server] = session
	}
	return session.token, session.err
}

func (k *Keyring) logIn(ctx context.Context, server VaultAddress, login *VaultLogin) (string, error) {
	role, jwt, err := login.Credentials(ctx)
	if err != nil {
		return "", err
	}
	answer, err := k.callVault(ctx, server, strings.TrimLeft(login.Path, "/"), "", map[string]string{"role": role, "jwt": jwt})
	if err == nil && answer.Auth.ClientToken == "" {
		err = errors.New("the answer has no token")
	}
	if err != nil {
		return "", fmt.Errorf("logging in at %s as the role %s: %w", login.Path, role, err)
	}
	return answer.Auth.ClientToken, nil
}

// logOut keeps the tokens of frequent builds from piling up in Vault.
func (k *Keyring) logOut() {
	k.sessions.mutex.Lock()
	defer k.sessions.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), logoutTimeout)
	defer cancel()
	for server, session := range k.sessions.byServer {
		if session.err == nil {
			_, _ = k.callVault(ctx, server, "auth/token/revoke-self", session.token, map[string]string{})
		}
	}
	clear(k.sessions.byServer)
}
