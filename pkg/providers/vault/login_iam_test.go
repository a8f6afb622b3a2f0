package vault

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/mototest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

var (
	accessKey      = aws.Credentials{AccessKeyID: "AKIASTORE", SecretAccessKey: "right"}
	accessKeyScope = regexp.MustCompile(`Credential=AKIASTORE/\d+/([^/]+)/sts/aws4_request, SignedHeaders=([^,]+)`)
)

// checkSignatures does for accessKey what moto leaves out: it signs each request again as it arrived. Like STS, it repeats a bad one.
func checkSignatures(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if scope := accessKeyScope.FindStringSubmatch(r.Header.Get("Authorization")); scope != nil {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			again := r.Clone(r.Context())
			// Vault asks for the path //, which AWS normalizes before it checks a signature.
			again.URL.Path, again.Header = path.Clean(r.URL.Path), http.Header{}
			for name := range strings.SplitSeq(scope[2], ";") {
				if name != "host" && name != "content-length" {
					again.Header.Set(name, r.Header.Get(name))
				}
			}
			signedAt, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
			err := signer.NewSigner().SignHTTP(r.Context(), accessKey, again, fmt.Sprintf("%x", sha256.Sum256(body)), "sts", scope[1], signedAt)
			if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
				w.Header().Set("Content-Type", "text/xml")
				w.WriteHeader(http.StatusForbidden)
				_, _ = fmt.Fprint(w, "SignatureDoesNotMatch at ", r.Host, " for ", r.Header.Get("X-Amz-Security-Token"))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func TestIAMLogin(t *testing.T) {
	moto, err := mototest.Start()
	require.NoError(t, err)
	defer moto.Stop()
	tokens := providertest.NewFaults(t).Serve(checkSignatures(providertest.Proxy(t, moto.Address, nil)))
	mototest.Confine(t, tokens)

	const account = "arn:aws:iam::" + mototest.Account
	enableAuth(t, "aws")
	write(t, "auth/aws/config/client", object{
		"access_key": "AKIAVAULT", "secret_key": "secret", "endpoint": tokens, "iam_endpoint": tokens, "sts_endpoint": tokens, "sts_region": "us-east-1",
		"iam_server_id_header_value": "vault.test",
	})
	for role, principal := range map[string]string{"user": ":user/moto", "pod": ":role/pod", "assumed": ":role/assumed"} {
		write(t, "auth/aws/role/"+role, object{"auth_type": "iam", "bound_iam_principal_arn": account + principal, "resolve_aws_unique_ids": false, "token_policies": "reader"})
	}

	for _, test := range []struct {
		reason  string
		change  func(*setup, *v1.VaultIAMAuth)
		failure string
	}{
		{"an access key", func(*setup, *v1.VaultIAMAuth) {}, ""},
		{"another region", func(_ *setup, iam *v1.VaultIAMAuth) { iam.Region = "eu-west-1" }, ""},
		{"an assumed role", func(_ *setup, iam *v1.VaultIAMAuth) { iam.VaultRole, iam.Role = "assumed", account+":role/assumed" }, ""},
		{"a ServiceAccount wins", func(s *setup, iam *v1.VaultIAMAuth) {
			iam.VaultRole, iam.JWT = "pod", &v1.AWSJWTAuth{ServiceAccountRef: &v1.ServiceAccountSelector{Name: "pod"}}
			s.credentials.IssueToken = func(v1.ObjectReference, time.Duration, []string) (string, error) { return "pod-token", nil }
			s.credentials.Objects = append(s.credentials.Objects, providers.Object{
				Reference:   v1.ObjectReference{Kind: v1.ServiceAccountKind, Namespace: providertest.Namespace, Name: "pod"},
				Annotations: map[string]string{"eks.amazonaws.com/role-arn": account + ":role/pod"},
			})
		}, ""},
		{"the controller's identity", func(s *setup, iam *v1.VaultIAMAuth) {
			s.credentials.AllowAmbient, iam.SecretRef = true, nil
			s.t.Setenv("AWS_ACCESS_KEY_ID", accessKey.AccessKeyID)
			s.t.Setenv("AWS_SECRET_ACCESS_KEY", accessKey.SecretAccessKey)
		}, ""},
		{"which is not for every store", func(_ *setup, iam *v1.VaultIAMAuth) { iam.SecretRef = nil },
			"^spec.provider.vault.auth.iam: has neither jwt nor secretRef, and .*--allow-ambient-credentials"},
		{"another principal's role", func(_ *setup, iam *v1.VaultIAMAuth) { iam.VaultRole = "pod" }, "does not belong to the role"},
		{"no server ID", func(_ *setup, iam *v1.VaultIAMAuth) { iam.VaultAWSIAMServerID = "" }, "missing header"},
		{"a refusal does not repeat the session token", func(s *setup, iam *v1.VaultIAMAuth) {
			iam.SecretRef.SecretAccessKeySecretRef, iam.SecretRef.SessionTokenSecretRef = *s.secret("wrong"), s.secret(providertest.Planted)
		}, `SignatureDoesNotMatch at sts.amazonaws.com for \*\*\*`},
		{"a missing key", func(_ *setup, iam *v1.VaultIAMAuth) { iam.SecretRef.AccessKeyIDSecretRef.Key = "absent" },
			"^spec.provider.vault.auth.iam.secretRef: accessKeyIDSecretRef: "},
		{"a region is no host", func(_ *setup, iam *v1.VaultIAMAuth) { iam.Region = "s3" }, "^spec.provider.vault.auth.iam.region: "},
	} {
		t.Run(test.reason, func(t *testing.T) {
			s := newSetup(t)
			s.Auth = &v1.VaultAuth{IAM: &v1.VaultIAMAuth{VaultRole: "user", VaultAWSIAMServerID: "vault.test"}}
			s.Auth.IAM.SecretRef = &v1.AWSAccessKey{AccessKeyIDSecretRef: *s.secret(accessKey.AccessKeyID), SecretAccessKeySecretRef: *s.secret(accessKey.SecretAccessKey)}
			test.change(s, s.Auth.IAM)
			if test.failure == "" {
				requireGreeting(t, s.open())
			} else {
				assert.Regexp(t, test.failure, s.failure())
			}
		})
	}
}
