package azurekv

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"software.sslmate.com/src/go-pkcs12"

	"inlay.dev/inlay/internal/testenv/cloudtest"
)

// writable adds the calls that change an object, and soft deletion. A deleted bundle has "deleted" before its path.
type writable struct {
	vault
	mutex    sync.Mutex
	versions int
	// recovering is how many writes are declined after a recovery.
	recovering, declines int
}

func (v *writable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	collection := strings.TrimPrefix(parts[0], "deleted")
	path := collection + "/" + parts[1]
	var sent fields
	_ = json.NewDecoder(r.Body).Decode(&sent)
	live, deleted := v.vault[path], v.vault["deleted"+path]
	switch {
	case r.Method == http.MethodGet && parts[0] != collection && deleted != nil:
		cloudtest.Answer(w, http.StatusOK, deleted)
	case r.Method == http.MethodGet || r.Method == http.MethodDelete && live == nil:
		v.vault.ServeHTTP(w, r)
	case r.Method == http.MethodDelete:
		delete(v.vault, path)
		v.vault["deleted"+path] = live
		cloudtest.Answer(w, http.StatusOK, live)
	case parts[len(parts)-1] == "recover":
		delete(v.vault, "deleted"+path)
		v.vault[path], v.declines = deleted, v.recovering
		cloudtest.Answer(w, http.StatusOK, deleted)
	case deleted != nil:
		refuse(w, http.StatusConflict, "Conflict", "ObjectIsDeletedButRecoverable")
	case v.declines > 0:
		v.declines--
		refuse(w, http.StatusConflict, "Conflict", "ObjectIsBeingRecovered")
	case r.Method == http.MethodPatch:
		maps.Copy(live, sent)
		cloudtest.Answer(w, http.StatusOK, live)
	case !v.addVersion(path, sent):
		cloudtest.Answer(w, http.StatusBadRequest, fields{"error": fields{"code": "BadParameter", "message": fmt.Sprint("Cannot take ", sent["value"])}})
	default:
		cloudtest.Answer(w, http.StatusOK, v.vault[path])
	}
}

// addVersion keeps what the vault would give back.
func (v *writable) addVersion(path string, bundle fields) bool {
	id := fmt.Sprintf("https://%s/%s/%d", vaultHost, path, v.versions+1)
	value, _ := bundle["value"].(string)
	switch collection, _, _ := strings.Cut(path, "/"); {
	case collection == "keys":
		key := bundle["key"].(fields)
		if key["kid"] = id; key["d"] == nil && key["k"] == nil {
			return false
		}
		delete(key, "d")
		delete(key, "k")
	case collection == "certificates":
		content, _ := base64.StdEncoding.DecodeString(value)
		if block, _ := pem.Decode(content); block != nil && strings.Contains(fmt.Sprint(bundle["policy"], v.vault[path]["policy"]), "x-pem-file") {
			bundle["cer"] = block.Bytes
		} else if _, leaf, _, err := pkcs12.DecodeChain(content, ""); err == nil {
			bundle["cer"] = leaf.Raw
		} else {
			return false
		}
	case strings.HasPrefix(value, "refuse"):
		return false
	}
	v.versions++
	bundle["id"], v.vault[path] = id, bundle
	return true
}
