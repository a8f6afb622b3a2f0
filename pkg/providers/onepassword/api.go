package onepassword

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of 1Password Connect's")

// api makes the calls of Connect's REST API. None of its lists has pages.
type api struct {
	address, token string
	client         storehttp.Client
	reads          providers.Reads[string, []byte]
	// unshared makes each read a request of its own.
	unshared bool
}

type vault struct {
	ID, Name       string
	ContentVersion *int64
}

// item has no fields or files when it comes from a list.
type item struct {
	ID, Title, Category string
	Vault               struct{ ID string }
	Tags                []string
	Fields              []field
	Files               []file
}

type field struct{ Label, Value string }

type file struct{ ID, Name string }

func itemsPath(vaultID string) string { return "/v1/vaults/" + url.PathEscape(vaultID) + "/items" }

func itemPath(vaultID, id string) string { return itemsPath(vaultID) + "/" + url.PathEscape(id) }

func (a *api) vaults(ctx context.Context) ([]vault, error) {
	return getJSON[[]vault](ctx, a, "/v1/vaults")
}

func (a *api) items(ctx context.Context, vaultID string) ([]item, error) {
	return getJSON[[]item](ctx, a, itemsPath(vaultID))
}

func (a *api) itemsTitled(ctx context.Context, vaultID, title string) ([]item, error) {
	// Connect documents no escapes for its filters, so a title that would need one is compared here.
	if strings.ContainsFunc(title, func(r rune) bool { return r == '"' || r == '\\' || r < ' ' }) {
		all, err := a.items(ctx, vaultID)
		return slices.DeleteFunc(all, func(other item) bool { return other.Title != title }), err
	}
	return getJSON[[]item](ctx, a, itemsPath(vaultID)+"?filter="+url.QueryEscape(`title eq "`+title+`"`))
}

func (a *api) item(ctx context.Context, vaultID, id string) (item, error) {
	found, err := getJSON[item](ctx, a, itemPath(vaultID, id))
	// Any JSON object would pass for an item without fields, and empty a target.
	if err == nil && (found.ID != id || found.Vault.ID != vaultID) {
		return item{}, errUnreadable
	}
	return found, err
}

// content ignores the file's content_path, so that an answer cannot choose where the token goes.
func (a *api) content(ctx context.Context, of item, attached file) ([]byte, error) {
	content, err := a.get(ctx, itemPath(of.Vault.ID, of.ID)+"/files/"+url.PathEscape(attached.ID)+"/content")
	if err != nil {
		return nil, fmt.Errorf("file %q: %w", attached.Name, err)
	}
	return content, nil
}

func getJSON[T any](ctx context.Context, a *api, path string) (T, error) {
	var answer, none T
	body, err := a.get(ctx, path)
	if err != nil {
		return none, err
	}
	if json.Unmarshal(body, &answer) != nil {
		return none, errUnreadable
	}
	return answer, nil
}

func (a *api) get(ctx context.Context, path string) ([]byte, error) {
	fetch := func(ctx context.Context) ([]byte, error) { return a.send(ctx, http.MethodGet, path, "") }
	if a.unshared {
		return fetch(ctx)
	}
	return a.reads.Do(ctx, path, fetch)
}

func (a *api) send(ctx context.Context, method, path, content string) ([]byte, error) {
	header := http.Header{"Authorization": {"Bearer " + a.token}, "Content-Type": {"application/json"}}
	body, err := a.client.Send(ctx, method, a.address+path, header, content)
	if status := storehttp.StatusOf(err); status.Code != 0 {
		return nil, a.explain(status)
	}
	if err != nil {
		return nil, fmt.Errorf("%s.connectHost: %w", settingsPath, err)
	}
	return body, nil
}

// explain adds Connect's own message.
func (a *api) explain(status storehttp.StatusError) error {
	var answer struct {
		Status  int
		Message string
	}
	if json.Unmarshal(status.Body, &answer) == nil && answer.Status == status.Code {
		status.Server, status.Message = "the server", answer.Message
	}
	return status.Err(a.token)
}

// isTemporaryDenial knows what Connect 1.7 now and then says of a vault that the token may read.
func isTemporaryDenial(answer *storehttp.StatusError) bool {
	return answer.Code == http.StatusForbidden && bytes.Contains(answer.Body, []byte("token does not have access to vault"))
}
