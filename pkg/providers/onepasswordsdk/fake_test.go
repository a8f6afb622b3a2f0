package onepasswordsdk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	op "github.com/1password/onepassword-sdk-go"
	"golang.org/x/sync/semaphore"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const vaultID = "vvvvvvvvvvvvvvvvvvvvvvvvvv"

// account is what 1Password holds: the vault "home", and an Environment. No test starts the real SDK, so none can reach 1Password.
type account struct {
	mutex   sync.Mutex
	items   []op.Item
	version uint32
	// others has files by their IDs, and the results of references.
	others    map[string]string
	variables []op.EnvironmentVariable
}

func (a *account) index(name string) int {
	return slices.IndexFunc(a.items, func(item op.Item) bool { return item.ID == name || item.Title == name })
}

func (a *account) save(item op.Item) op.Item {
	a.version++
	item.VaultID, item.UpdatedAt, item.Fields = vaultID, time.Now().Truncate(time.Second), slices.Clone(item.Fields)
	if i := a.index(item.ID); item.ID != "" && i >= 0 {
		item.Version = a.items[i].Version + 1
		a.items[i] = item
		return item
	}
	item.ID = fmt.Sprintf("%026d", a.version)
	a.items = append(a.items, item)
	return item
}

// put makes or replaces the item of that title, as a person would.
func (a *account) put(item op.Item) op.Item {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if i := a.index(item.Title); i >= 0 {
		item.ID = a.items[i].ID
	}
	return a.save(item)
}

func (a *account) putEntry(_ *testing.T, entry providertest.Entry) {
	item := op.Item{Title: entry.Name, Tags: slices.Collect(maps.Keys(entry.Tags))}
	for label, value := range entry.Fields {
		item.Fields = append(item.Fields, field(label, value))
	}
	a.put(item)
}

func (a *account) fields(_ *testing.T, name string) map[string]string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	i := a.index(name)
	if i < 0 {
		return nil
	}
	values := map[string]string{}
	for _, field := range a.items[i].Fields {
		values[field.Title] = field.Value
	}
	return values
}

func field(label, value string) op.ItemField {
	return op.ItemField{ID: label, Title: label, Value: value, FieldType: op.ItemFieldTypeConcealed}
}

// link is the way to an account. Each call of the SDK passes the faults as a request whose method is the call's name.
type link struct {
	*account
	faults *providertest.Faults
}

func serve[T any](ctx context.Context, l link, name string, work func() (T, error)) (none T, _ error) {
	switch fault := l.faults.Next(providertest.Request{Method: name}); fault {
	case providertest.Denied:
		return none, errors.New("you don't have the right permissions to access this resource")
	case providertest.Unauthorized:
		return none, errors.New("you are not authenticated")
	case providertest.Throttled:
		return none, &op.RateLimitExceededError{}
	case providertest.Broken:
		return none, errors.New("HTTP status server error (502 Bad Gateway): " + providertest.Planted)
	case providertest.Garbled:
		return none, errors.New("invalid type: string " + providertest.Planted)
	case providertest.Dropped:
		return none, errors.New("error sending request")
	case providertest.TimedOut:
		<-ctx.Done()
		return none, ctx.Err()
	default:
		l.mutex.Lock()
		defer l.mutex.Unlock()
		value, err := work()
		if fault == providertest.AnswerLost {
			return none, errors.New("error sending request")
		}
		return value, err
	}
}

type (
	vaults struct {
		op.VaultsAPI
		link
	}
	items struct {
		op.ItemsAPI
		link
	}
	// rest has the calls whose names no other API has.
	rest struct {
		op.SecretsAPI
		op.ItemsFilesAPI
		link
	}
)

func (l link) provider(firstPause, timeout time.Duration) providers.Provider {
	return newProvider(&core{
		turn: semaphore.NewWeighted(1), firstPause: firstPause, timeout: timeout,
		signIn: func(ctx context.Context, _ string, _ v1.OnePasswordIntegrationInfo) (*op.Client, error) {
			return serve(ctx, l, "SignIn", func() (*op.Client, error) {
				return &op.Client{VaultsAPI: vaults{link: l}, ItemsAPI: items{link: l}, SecretsAPI: rest{link: l}, EnvironmentsAPI: rest{link: l}}, nil
			})
		},
	})
}

func (v vaults) overview() op.VaultOverview {
	return op.VaultOverview{ID: vaultID, Title: "home", ContentVersion: v.version}
}

func (v vaults) List(ctx context.Context, _ ...op.VaultListParams) ([]op.VaultOverview, error) {
	return serve(ctx, v.link, "Vaults", func() ([]op.VaultOverview, error) {
		return []op.VaultOverview{{ID: "x", Title: "other"}, v.overview()}, nil
	})
}

func (v vaults) GetOverview(ctx context.Context, _ string) (op.VaultOverview, error) {
	return serve(ctx, v.link, "Overview", func() (op.VaultOverview, error) { return v.overview(), nil })
}

func (s items) List(ctx context.Context, _ string, _ ...op.ItemListFilter) ([]op.ItemOverview, error) {
	return serve(ctx, s.link, "List", func() (listed []op.ItemOverview, _ error) {
		for _, item := range s.items {
			listed = append(listed, op.ItemOverview{ID: item.ID, Title: item.Title, VaultID: vaultID, Tags: item.Tags, UpdatedAt: item.UpdatedAt})
		}
		return listed, nil
	})
}

func (s items) with(ctx context.Context, name, id string, work func(i int) (op.Item, error)) (op.Item, error) {
	return serve(ctx, s.link, name, func() (op.Item, error) {
		if i := s.index(id); i >= 0 {
			return work(i)
		}
		return op.Item{}, errors.New("item couldn't be found")
	})
}

func (s items) Get(ctx context.Context, _, id string) (op.Item, error) {
	return s.with(ctx, "Get", id, func(i int) (op.Item, error) { return s.items[i], nil })
}

func (s items) Put(ctx context.Context, item op.Item) (op.Item, error) {
	return s.with(ctx, "Put", item.ID, func(i int) (op.Item, error) {
		if s.items[i].Version != item.Version {
			return op.Item{}, errors.New("data conflict occurred on the server: ")
		}
		return s.save(item), nil
	})
}

func (s items) Delete(ctx context.Context, _, id string) error {
	_, err := s.with(ctx, "Delete", id, func(i int) (op.Item, error) {
		s.items, s.version = slices.Delete(s.items, i, i+1), s.version+1
		return op.Item{}, nil
	})
	return err
}

func (s items) Create(ctx context.Context, item op.ItemCreateParams) (op.Item, error) {
	return serve(ctx, s.link, "Create", func() (op.Item, error) {
		return s.save(op.Item{Title: item.Title, Category: item.Category, Fields: item.Fields, Tags: item.Tags}), nil
	})
}

func (s items) Files() op.ItemsFilesAPI { return rest{link: s.link} }

func (r rest) Read(ctx context.Context, _, itemID string, file op.FileAttributes) ([]byte, error) {
	return serve(ctx, r.link, "File", func() ([]byte, error) { return []byte(r.others[itemID+"/"+file.ID]), nil })
}

func (r rest) Resolve(ctx context.Context, reference string) (string, error) {
	return serve(ctx, r.link, "Resolve", func() (string, error) {
		if value, found := r.others[reference]; found {
			return value, nil
		}
		return "", errors.New("error resolving secret reference: the specified field cannot be found within the item")
	})
}

func (r rest) GetVariables(ctx context.Context, _ string) (op.GetVariablesResponse, error) {
	return serve(ctx, r.link, "Variables", func() (op.GetVariablesResponse, error) { return op.GetVariablesResponse{Variables: r.variables}, nil })
}

func (l link) calls() map[string]int {
	counts := map[string]int{}
	for _, request := range l.faults.Requests() {
		counts[request.Method]++
	}
	return counts
}

func config(settings v1.OnePasswordSDKProvider) providers.Config {
	settings.Auth.ServiceAccountSecretRef = v1.SecretKeySelector{Name: "login", Key: "token"}
	credentials := providertest.Credentials{Objects: []providers.Object{providertest.Secret("login", map[string]string{"token": "ops_test\n"})}}
	return credentials.Config(v1.Provider{OnePasswordSDK: &settings})
}

var home = v1.OnePasswordSDKProvider{Vault: "home"}

// newLink has faults without a listener, which a fake clock could not wait for.
func newLink() link {
	return link{&account{others: map[string]string{}}, &providertest.Faults{}}
}

func (l link) open(t *testing.T, settings v1.OnePasswordSDKProvider) providers.Client {
	return providertest.Open(t, l.provider(5*time.Second, time.Minute), config(settings))
}
