package gcpauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"cloud.google.com/go/auth/credentials/externalaccount"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Google serves these APIs globally, by region and for mTLS. Any other label could lead to a bucket, which could be anyone's.
const googleHost = `(?:\.[a-z]+-[a-z]+\d+|\.[a-z]+(?:-[a-z]+\d+)?\.rep)?(?:\.mtls)?\.googleapis\.com`

var (
	exchangeAddress      = regexp.MustCompile(`^https://sts` + googleHost + `/v1/token$`)
	impersonationAddress = regexp.MustCompile(`^(https://iamcredentials` + googleHost + `/v1/projects/[\w-]+/serviceAccounts/)(.+)` + impersonate + `$`)
)

// credentialConfig is what `gcloud iam workload-identity-pools create-cred-config` writes.
type credentialConfig struct {
	Type             string `json:"type"`
	Universe         string `json:"universe_domain"`
	Audience         string `json:"audience"`
	SubjectTokenType string `json:"subject_token_type"`
	TokenURL         string `json:"token_url"`
	ClientID         string `json:"client_id"`
	ClientSecret     string `json:"client_secret"`
	ImpersonationURL string `json:"service_account_impersonation_url"`
	Impersonation    struct {
		Lifetime int `json:"token_lifetime_seconds"`
	} `json:"service_account_impersonation"`
	Source credentialSource `json:"credential_source"`
}

type credentialSource struct {
	File    string            `json:"file"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Format  struct {
		Type  string `json:"type"`
		Field string `json:"subject_token_field_name"`
	} `json:"format"`

	Environment     string `json:"environment_id"`
	RegionURL       string `json:"region_url"`
	VerificationURL string `json:"regional_cred_verification_url"`
	SessionTokenURL string `json:"imdsv2_session_token_url"`

	Executable *struct{} `json:"executable"`
}

// readCredentialConfig gives the file's options, and the service account that it impersonates.
// Their ServiceAccountImpersonationURL ends before the account, which the store may replace.
func readCredentialConfig(ctx context.Context, settings *v1.GCPFederation, access Access) (options externalaccount.Options, account string, err error) {
	// Each source is a file, a variable or an address that answers the controller for being what it is.
	if err := access.Credentials.Ambient(); err != nil {
		return options, "", fmt.Errorf("gets its token from the controller's files, environment or network, and %w", err)
	}
	object, err := access.Credentials.Object(ctx, settings.CredConfig.Reference())
	if err != nil {
		return options, "", err
	}
	file, err := object.Value(settings.CredConfig.Key)
	if err != nil {
		return options, "", err
	}
	var config credentialConfig
	if err := decodeFile(file, &config); err != nil {
		return options, "", err
	}
	fromTenant := access.ClusterStore && settings.CredConfig.Namespace == ""
	if err := cmp.Or(config.check(), config.Source.check(settings.ExternalTokenEndpoint, fromTenant)); err != nil {
		return options, "", err
	}
	source := config.Source
	accounts, account := config.impersonation()
	return externalaccount.Options{
		TokenURL: config.TokenURL, ServiceAccountImpersonationURL: accounts,
		Audience: config.Audience, SubjectTokenType: cmp.Or(config.SubjectTokenType, jwtType),
		ClientID: config.ClientID, ClientSecret: config.ClientSecret,
		ServiceAccountImpersonationLifetimeSeconds: config.Impersonation.Lifetime,
		CredentialSource: &externalaccount.CredentialSource{
			File: source.File, URL: source.URL, Headers: source.Headers,
			Format:        &externalaccount.Format{Type: cmp.Or(source.Format.Type, "text"), SubjectTokenFieldName: source.Format.Field},
			EnvironmentID: source.Environment, RegionURL: source.RegionURL,
			RegionalCredVerificationURL: source.VerificationURL, IMDSv2SessionTokenURL: source.SessionTokenURL,
		},
	}, account, nil
}

// impersonation splits the URL before the account. Both are empty for one that is not Google's.
func (c credentialConfig) impersonation() (accounts, account string) {
	if match := impersonationAddress.FindStringSubmatch(c.ImpersonationURL); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

func (c credentialConfig) check() error {
	_, account := c.impersonation()
	switch {
	case c.Type != "external_account":
		return errors.New("type must be external_account")
	case c.Universe != "" && c.Universe != universe:
		return errUniverse
	case c.TokenURL != "" && !exchangeAddress.MatchString(c.TokenURL):
		return errors.New("token_url must be " + exchangeURL + ", or one of its regional addresses")
	case c.ImpersonationURL != "" && !accountName.MatchString(account):
		return errors.New("service_account_impersonation_url must be " + accountsURL + "<address>" + impersonate)
	}
	return nil
}

func (s credentialSource) check(endpoint string, fromTenant bool) error {
	local := s.File != "" || s.Environment != ""
	switch {
	case s.Executable != nil:
		return errors.New("credential_source may not run a program")
	case local && fromTenant:
		return errors.New("needs a namespace: a ConfigMap of the store's users may not name the controller's files or its AWS identity")
	case s.Environment != "" && s.Environment != "aws1":
		return errors.New("credential_source.environment_id must be aws1")
	case !local && s.URL == "":
		return errors.New("credential_source needs file, url or environment_id")
	case !local && s.URL != endpoint:
		return errors.New("credential_source.url must equal externalTokenEndpoint")
	}
	return nil
}
