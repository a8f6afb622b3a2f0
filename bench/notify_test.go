package bench

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
)

const (
	notifyAmong, notifyReaders = 10000, 20
	notifiedKey, notifyToken   = "shop/db", "token"
)

// BenchmarkNotify times from the start of POST /refresh until the key's readers have each written their target and status. It makes one run whatever b.N is.
func BenchmarkNotify(b *testing.B) {
	log.SetLogger(logr.Discard())
	r := prepare(b)
	rotate := func(password string) {
		_, err := r.vault.Client.KVv2("secret").Put(b.Context(), notifiedKey, map[string]any{"password": password})
		require.NoError(b, err)
	}
	rotate("old")
	declare(b, r.cluster.Client, targetKinds[0], notifyAmong-notifyReaders, nil)
	inParallel(b, notifyReaders, func(ctx context.Context, index int) error {
		es := &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("reader-", index)}}
		es.Spec.SecretStoreRef.Name = "vault"
		es.Spec.Data = []v1.Data{{SecretKey: "password", RemoteRef: v1.RemoteRef{Key: notifiedKey, Property: "password"}}}
		return r.cluster.Client.Create(ctx, es)
	})
	address, err := testenv.FreeAddress()
	require.NoError(b, err)
	tokenFile := filepath.Join(b.TempDir(), "token")
	require.NoError(b, os.WriteFile(tokenFile, []byte(notifyToken), 0o600))
	awaitSyncs := watchSyncs(b, r.cluster.Client, notifyAmong)
	startController(b, r.shell, "--refresh-addr="+address, "--refresh-token-file="+tokenFile)
	awaitSyncs()

	rotate("new")
	reads := r.vault.reads(b)
	awaitUpdates := watchFor(b, r.cluster.Client, notifyReaders, func(es *v1.ExternalSecret) (bool, error) { return len(es.Status.History) == 2, nil })
	request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, "http://"+address+"/refresh", strings.NewReader(`{"key": "`+notifiedKey+`"}`))
	require.NoError(b, err)
	request.Header.Set("Authorization", "Bearer "+notifyToken)
	start := time.Now()
	answer, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	require.NoError(b, answer.Body.Close())
	require.Equal(b, http.StatusAccepted, answer.StatusCode)
	awaitUpdates()
	b.ReportMetric(time.Since(start).Seconds(), "updated-s")
	b.ReportMetric(r.vault.reads(b)-reads, "vault-reads")
	b.ReportMetric(0, "ns/op")
}
