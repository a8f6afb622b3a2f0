package vault

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// By default Vault locks an AppRole, userpass or LDAP user out after five refusals, each within 15 minutes of the last.
const (
	lockoutThreshold = 5
	lockoutWindow    = 15*time.Minute + 10*time.Second
	// Two tries leave room for a restart of the controller, which forgets them, or for a replacement that is wrong too.
	automaticTries = 2
	secondTryAfter = 30 * time.Second
)

// lockouts is shared by all stores and generators, because Vault counts refusals by user.
var lockouts lockoutGuard

// lockoutGuard keeps a credential that Vault has refused from being sent so often that its user is locked out.
// Any other credential is sent at once.
type lockoutGuard struct {
	mutex sync.Mutex
	users map[digest]*refusals
	// sending has the logins under way, by credential. Ten at once would be refused before the first could be counted.
	sending map[digest]chan struct{}
}

type digest [sha256.Size]byte

func digestOf(parts ...any) digest { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }

// refusals are those that Vault holds against one user.
type refusals struct {
	count       int
	last        time.Time
	credentials map[digest]error
	// sessions has the last session in which each store asked. Another one means that the store has changed.
	sessions map[string]*session
}

// guardedLogin is one login of a user that Vault can lock out.
type guardedLogin struct {
	user, credential digest
	session          *session
}

func (g *lockoutGuard) logIn(ctx context.Context, login guardedLogin, send func() error) error {
	done, err := g.takeTurn(ctx, login.credential)
	if err != nil {
		return err
	}
	defer done()
	if refusal := g.earlierRefusal(login); refusal != nil {
		return fmt.Errorf("%w; to stay under Vault's user lockout, this credential is tried again within 16 minutes, and another at once", refusal)
	}
	err = send()
	g.record(login, err)
	return err
}

func (g *lockoutGuard) takeTurn(ctx context.Context, credential digest) (done func(), err error) {
	own := make(chan struct{})
	for {
		g.mutex.Lock()
		if g.users == nil {
			g.users, g.sending = map[digest]*refusals{}, map[digest]chan struct{}{}
		}
		other := g.sending[credential]
		if other == nil {
			g.sending[credential] = own
		}
		g.mutex.Unlock()
		if other == nil {
			return func() {
				g.mutex.Lock()
				defer g.mutex.Unlock()
				delete(g.sending, credential)
				close(own)
			}, nil
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the login to Vault: %w", ctx.Err())
		}
	}
}

// earlierRefusal gives nil if the login may be sent.
func (g *lockoutGuard) earlierRefusal(login guardedLogin) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	maps.DeleteFunc(g.users, func(_ digest, user *refusals) bool { return time.Since(user.last) > lockoutWindow })
	user := g.users[login.user]
	if user == nil {
		return nil
	}
	if user.noteStore(login.session) && user.count < lockoutThreshold-1 || user.count < automaticTries && time.Since(user.last) >= secondTryAfter {
		return nil
	}
	return user.credentials[login.credential]
}

func (r *refusals) noteStore(asking *session) (changed bool) {
	before := r.sessions[asking.store]
	if asking.store != "" {
		r.sessions[asking.store] = asking
	}
	return before != nil && before != asking
}

// record counts as Vault does: only a 400 says that the credential is wrong, and a success starts the count over.
func (g *lockoutGuard) record(login guardedLogin, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if err == nil {
		delete(g.users, login.user)
	}
	if storehttp.StatusOf(err).Code != http.StatusBadRequest {
		return
	}
	user := g.users[login.user]
	if user == nil {
		user = &refusals{credentials: map[digest]error{}, sessions: map[string]*session{}}
		g.users[login.user] = user
	}
	user.count, user.last, user.credentials[login.credential] = user.count+1, time.Now(), err
	user.noteStore(login.session)
}
