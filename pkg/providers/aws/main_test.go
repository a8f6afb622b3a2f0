package aws

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secrettypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	parametertypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/mototest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	region = "eu-west-1"
	keyID  = "AKIASTORE"
)

var (
	moto       *mototest.Server
	secrets    *secretsmanager.Client
	parameters *ssm.Client

	services = []v1.AWSService{v1.AWSSecretsManager, v1.AWSParameterStore}
	signedBy = regexp.MustCompile(`Credential=(\w+)/`)
)

func TestMain(m *testing.M) {
	var err error
	if moto, err = mototest.Start(); err != nil {
		log.Fatal(err)
	}
	defer moto.Stop()
	config := aws.Config{Region: region, BaseEndpoint: &moto.Address, Credentials: credentials.NewStaticCredentialsProvider("AKIAADMIN", "secret", "")}
	secrets, parameters = secretsmanager.NewFromConfig(config), ssm.NewFromConfig(config)
	m.Run()
}

// call is a request that reached the service.
type call struct {
	action, keyID, sessionToken string
	// form holds the parameters of a call to STS.
	form url.Values
}

// setup is a store that a test adjusts and then opens. At first it reads Secrets Manager with an access key.
type setup struct {
	v1.AWSProvider
	t           *testing.T
	credentials providertest.Credentials
	retry       v1.RetrySettings
	// answers stand in for moto, by action, where it does not act as AWS does.
	answers map[string]http.HandlerFunc

	mutex sync.Mutex
	calls []call
}

func newSetup(t *testing.T) *setup { return newSetupBehind(t, providertest.NewFaults(t)) }

func newSetupBehind(t *testing.T, faults *providertest.Faults) *setup {
	s := &setup{t: t, retry: v1.RetrySettings{RetryInterval: "1ms"}, answers: map[string]http.HandlerFunc{}}
	s.Service, s.Region = v1.AWSSecretsManager, region
	s.Auth.SecretRef = &v1.AWSAccessKey{AccessKeyIDSecretRef: s.secret(keyID), SecretAccessKeySecretRef: s.secret(providertest.Planted)}
	mototest.Confine(t, faults.Serve(s))
	return s
}

func (s *setup) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	noted := call{sessionToken: r.Header.Get("X-Amz-Security-Token")}
	if _, noted.action, _ = strings.Cut(r.Header.Get("X-Amz-Target"), "."); noted.action == "" {
		noted.form, _ = url.ParseQuery(string(body))
		noted.action = noted.form.Get("Action")
	}
	if match := signedBy.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		noted.keyID = match[1]
	}
	s.mutex.Lock()
	s.calls = append(s.calls, noted)
	answer := s.answers[noted.action]
	s.mutex.Unlock()
	if answer == nil {
		answer = providertest.Proxy(s.t, moto.Address, nil).ServeHTTP
	}
	answer(w, r)
}

// answer replaces moto's answer to an action. Nil restores it.
func (s *setup) answer(action string, handler http.HandlerFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.answers[action] = handler
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func refuse(code, message string) http.HandlerFunc {
	return reply(http.StatusBadRequest, fmt.Sprintf(`{"__type": %q, "message": %q}`, code, message))
}

func refuseAsSTS(code, message string) http.HandlerFunc {
	return reply(http.StatusForbidden, fmt.Sprintf(`<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`, code, message))
}

// take gives the calls since it was last called, and their actions.
func (s *setup) take() (calls []call, actions string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	calls, s.calls = s.calls, nil
	for _, call := range calls {
		actions += " " + call.action
	}
	return calls, strings.TrimSpace(actions)
}

func (s *setup) actions() string {
	_, actions := s.take()
	return actions
}

// secret puts a credential beside the store.
func (s *setup) secret(value string) v1.SecretKeySelector {
	name := fmt.Sprint("credential-", len(s.credentials.Objects))
	s.credentials.Objects = append(s.credentials.Objects, providertest.Secret(name, map[string]string{"value": value}))
	return v1.SecretKeySelector{Name: name, Key: "value"}
}

func (s *setup) config() providers.Config {
	config := s.credentials.Config(v1.Provider{AWS: s.DeepCopy()})
	config.Spec.RetrySettings = &s.retry
	return config
}

func (s *setup) open() providers.Client { return providertest.Open(s.t, Provider, s.config()) }

// failure gives the error of opening the store or else of reading from it, and checks what all errors have in common.
func (s *setup) failure() string {
	s.t.Helper()
	client, err := Provider.Open(s.t.Context(), s.config())
	if err == nil {
		_, err = client.Get(s.t.Context(), providers.Ref{Key: "any"})
		require.NoError(s.t, client.Close(s.t.Context()))
	}
	require.Error(s.t, err)
	require.NotErrorIs(s.t, err, providers.ErrNotFound)
	require.NotContains(s.t, err.Error(), providertest.Planted)
	return err.Error()
}

// unique makes a path that no other test has used.
func unique() string { return "/" + strings.ToLower(rand.Text()) }

func put(t *testing.T, service v1.AWSService, name, value string, tags map[string]string) {
	t.Helper()
	secret := &secretsmanager.CreateSecretInput{Name: &name, SecretString: &value}
	parameter := &ssm.PutParameterInput{Name: &name, Value: &value, Type: parametertypes.ParameterTypeSecureString}
	for key, value := range tags {
		secret.Tags = append(secret.Tags, secrettypes.Tag{Key: &key, Value: &value})
		parameter.Tags = append(parameter.Tags, parametertypes.Tag{Key: &key, Value: &value})
	}
	var err error
	if service == v1.AWSSecretsManager {
		_, err = secrets.CreateSecret(t.Context(), secret)
	} else {
		_, err = parameters.PutParameter(t.Context(), parameter)
	}
	require.NoError(t, err)
}

func get(t *testing.T, client providers.Client, ref providers.Ref) string {
	t.Helper()
	value, err := client.Get(t.Context(), ref)
	require.NoError(t, err)
	return string(value)
}

func find(t *testing.T, client providers.Client, query providers.Query) map[string]string {
	t.Helper()
	found, err := client.Find(t.Context(), query)
	require.NoError(t, err)
	return providertest.Strings(found)
}
