package bearer

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/remote/storehttp"
)

func TestTokenIsReplacedBeforeItsEndAndWhenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins, dead := 0, ""
		session := New(func(context.Context) (string, time.Duration, error) {
			logins++
			return fmt.Sprint("token-", logins), time.Hour, nil
		})
		used := func() string {
			answer, _ := session.Do(t.Context(), func(token string) ([]byte, error) {
				if token == dead {
					return nil, storehttp.StatusError{Code: http.StatusUnauthorized}.Err()
				}
				return []byte(token), nil
			})
			return string(answer)
		}
		assert.Equal(t, "token-1", used())
		time.Sleep(40 * time.Minute)
		assert.Equal(t, "token-1", used())
		time.Sleep(10 * time.Minute)
		assert.Equal(t, "token-2", used())
		dead = "token-2"
		assert.Equal(t, "token-3", used())
	})
}
