package onepasswordsdk

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	op "github.com/1password/onepassword-sdk-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const day = 24 * time.Hour

// syncDue is the context that the controller gives a sync on the default interval.
func syncDue(t *testing.T, due, asked time.Time) context.Context {
	return providers.WithDue(providers.WithRefresh(t.Context(), time.Hour, asked), due)
}

// rotate gives an item four fields, of which the password tells when it was set.
func (l link) rotate(title string) {
	l.put(op.Item{Title: title, Fields: []op.ItemField{field("password", time.Now().Format(time.RFC3339)), field("user", "u"), field("host", "h"), field("port", "1")}})
}

func every(period, first time.Duration, work func()) {
	end := time.Now().Add(day)
	for time.Sleep(first); time.Now().Before(end); time.Sleep(period) {
		work()
	}
}

// The day starts cold, with all 100 syncs at once. Their refreshes are then spread evenly over the hour, which shares the least.
func TestAHundredExternalSecretsStayUnderHalfTheDailyQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLink()
		for i := range 100 {
			l.rotate(fmt.Sprint("app-", i))
		}
		time.Sleep(day)
		client, started := l.open(t, home), time.Now().Add(-time.Nanosecond)
		var all sync.WaitGroup
		for i := range 100 {
			title, lastRead := fmt.Sprint("app-", i), started
			refresh := func() {
				ctx := syncDue(t, time.Now(), lastRead)
				fields, err := client.Extract(ctx, providers.Ref{Key: title})
				if !assert.NoError(t, err) { //nolint:testifylint // require must not run outside the test's goroutine
					return
				}
				for label, want := range fields {
					value, err := client.Get(ctx, providers.Ref{Key: title + "/" + label})
					assert.Equal(t, want, value, err)
				}
				if stored := l.fields(t, title)["password"]; stored != string(fields["password"]) {
					changed, _ := time.Parse(time.RFC3339, stored)
					assert.LessOrEqual(t, time.Since(changed), 5*time.Minute, "%s is stale", title)
				}
				lastRead = time.Now()
			}
			all.Go(func() {
				refresh()
				every(time.Hour, time.Duration(i+1)*36*time.Second, refresh)
			})
		}
		all.Go(func() { every(5*time.Minute, time.Second, func() { assert.NoError(t, client.Check(t.Context())) }) })
		changes := 0
		all.Go(func() {
			every(73*time.Minute, 10*time.Minute, func() {
				changes++
				l.rotate(fmt.Sprint("app-", changes*7%100))
			})
		})
		all.Wait()
		t.Logf("%d requests, with %d changes: %v", len(l.faults.Requests()), changes, l.calls())
		assert.Less(t, len(l.faults.Requests()), 500)
	})
}

func TestHowFreshASyncIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, long := newLink(), time.Now().Add(-day)
		set := func(value string) { l.put(op.Item{Title: "app", Fields: []op.ItemField{field("password", value)}}) }
		plain, cached := l.open(t, home), l.open(t, v1.OnePasswordSDKProvider{Vault: vaultID, Cache: &v1.OnePasswordSDKCache{TTL: "30m"}})
		read := func(ctx context.Context, client providers.Client) string {
			time.Sleep(time.Millisecond)
			value, err := client.Get(ctx, providers.Ref{Key: "app/password"})
			require.NoError(t, err)
			return string(value)
		}
		periodic := func() context.Context { return syncDue(t, time.Now(), long) }
		forced := func() context.Context { return syncDue(t, time.Now(), time.Now()) }

		set("1")
		begun := periodic()
		assert.Equal(t, "1", read(begun, plain))
		assert.Equal(t, "1", read(periodic(), cached))
		set("2")
		assert.Equal(t, "1", read(periodic(), plain), "a periodic refresh shares a recent look")
		assert.Equal(t, "2", read(forced(), plain), "although both edits have one time")
		assert.Equal(t, "1", read(begun, plain), "one sync sees one version")

		set("3")
		time.Sleep(5 * time.Minute)
		assert.Equal(t, "3", read(periodic(), plain))
		assert.Equal(t, "1", read(periodic(), cached))
		assert.Equal(t, "3", read(forced(), cached))
	})
}

func TestOnlyOneTimePasswordsAreResolvedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLink()
		prefix := "op://" + vaultID + "/" + l.put(op.Item{Title: "app"}).ID + "/"
		l.others[prefix+"notesPlain"], l.others[prefix+"code?attribute=otp"] = "text", "123456"
		time.Sleep(day)
		client := l.open(t, home)
		for range 3 {
			for _, key := range []string{"app/notesPlain", "app/absent", "app/code?attribute=otp"} {
				_, err := client.Get(t.Context(), providers.Ref{Key: key})
				assert.Equal(t, key == "app/absent", err != nil, key)
			}
			time.Sleep(time.Hour)
		}
		assert.Equal(t, 1+1+3, l.calls()["Resolve"])
	})
}

// The controller probes a store in trouble every four seconds.
func TestOutage(t *testing.T) {
	for _, fault := range []providertest.Fault{providertest.Throttled, providertest.Broken, providertest.Unauthorized, providertest.Denied} {
		synctest.Test(t, func(t *testing.T) {
			l := newLink()
			client := l.open(t, home)
			probe := func() error {
				_, err := client.Find(t.Context(), providers.Query{})
				return err
			}
			require.NoError(t, probe())
			l.faults.Set(fault)
			err := probe()
			require.Error(t, err)
			assert.NotContains(t, err.Error(), providertest.Planted)
			assert.Equal(t, fault != providertest.Denied, storehttp.Outage(err) != nil, fault)
			every(4*time.Second, 0, func() { require.Error(t, probe()) })
			assert.Less(t, len(l.faults.Requests()), 160, fault)

			l.faults.Set(providertest.Healthy)
			time.Sleep(longestPause)
			assert.NoError(t, client.Check(t.Context()))
		})
	}
}
