package aws

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

func TestWhichAnswersStopTheWholeStore(t *testing.T) {
	for _, test := range []struct {
		reason, action  string
		answer          http.HandlerFunc
		outage, refused bool
	}{
		{"a refused role", "AssumeRole", refuseAsSTS("AccessDenied", "not authorized"), true, true},
		{"a throttled login", "AssumeRole", refuseAsSTS("Throttling", "Rate exceeded"), true, false},
		{"a throttled read", "GetSecretValue", refuse("ThrottlingException", "Rate exceeded"), true, false},
		{"the service's own failure", "GetSecretValue", reply(http.StatusInternalServerError, `{"__type": "InternalServiceError"}`), true, false},
		{"one denied secret", "GetSecretValue", refuse("AccessDeniedException", "not authorized"), false, false},
	} {
		t.Run(test.reason, func(t *testing.T) {
			s := newSetup(t)
			s.Role = "arn:aws:iam::123456789012:role/reader"
			s.answer(test.action, test.answer)
			_, err := s.open().Get(t.Context(), providers.Ref{Key: "any"})
			require.Error(t, err)
			_, refused := errors.AsType[providers.CredentialError](err)
			assert.Equal(t, test.outage, storehttp.Outage(err) != nil, err)
			assert.Equal(t, test.refused, refused, err)
		})
	}
}

func TestAThrottledFindSucceeds(t *testing.T) {
	s := newSetup(t)
	var names []string
	for i := range 400 {
		names = append(names, fmt.Sprintf(`{"Name": "app-%d"}`, i))
	}
	// Of each 50 requests, six in a row are throttled.
	var requests atomic.Int64
	throttled := func(answer string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if (requests.Add(1)-1)%50 < 6 {
				refuse("ThrottlingException", "Rate exceeded")(w, r)
				return
			}
			reply(http.StatusOK, answer)(w, r)
		}
	}
	s.answer("ListSecrets", throttled(`{"SecretList": [`+strings.Join(names, ",")+`]}`))
	s.answer("GetSecretValue", throttled(`{"SecretString": "x"}`))
	assert.Len(t, find(t, s.open(), providers.Query{Name: regexp.MustCompile("^app-")}), 400)
}
