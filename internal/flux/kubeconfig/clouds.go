package kubeconfig

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"k8s.io/client-go/tools/clientcmd"

	"inlay.dev/inlay/internal/remote/workloadidentity"
)

// aksApplication is the ID under which Entra knows the API server of every AKS cluster.
const aksApplication = "6dae42f8-4368-4678-94ff-3960e28e3630"

// cloud is a managed Kubernetes service.
type cloud struct {
	// name matches a cluster's resource name, which becomes part of a URL, and form describes it.
	name     *regexp.Regexp
	form     string
	describe func(context.Context, session) ([]endpoint, error)
	token    func(context.Context, session) (string, error)
}

var clouds = map[string]*cloud{
	"aws": {
		regexp.MustCompile(`^arn:(aws[a-z-]*):eks:([a-z0-9-]+):\d+:cluster/(\w[\w-]*)$`),
		"arn:PARTITION:eks:REGION:ACCOUNT:cluster/NAME", describeEKS, eksToken,
	},
	"azure": {
		regexp.MustCompile(`(?i)^/subscriptions/[\w-]+/resourceGroups/[\w.()-]*[\w()-]/providers/Microsoft\.ContainerService/managedClusters/[\w-]+$`),
		"/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME", describeAKS,
		func(ctx context.Context, s session) (string, error) { return s.azureToken(ctx, aksApplication) },
	},
	"gcp": {
		regexp.MustCompile(`^projects/\w[\w.:-]*/locations/[\w-]+/clusters/[\w-]+$`),
		"projects/PROJECT/locations/LOCATION/clusters/NAME", describeGKE,
		func(ctx context.Context, s session) (string, error) { return s.identity.GCP(ctx) },
	},
}

// session is one login to one cluster.
type session struct {
	identity *workloadidentity.Identity
	client   *http.Client
	// cluster is the resource name, followed by the groups of its pattern.
	cluster []string
}

var emptyPayload = fmt.Sprintf("%x", sha256.Sum256(nil))

func (s session) awsRequest(ctx context.Context, service, path string) (*http.Request, error) {
	host := service + "." + s.cluster[2] + ".amazonaws.com"
	if s.cluster[1] == "aws-cn" {
		host += ".cn"
	}
	return http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+path, nil)
}

func describeEKS(ctx context.Context, s session) ([]endpoint, error) {
	region, name := s.cluster[2], s.cluster[3]
	credentials, err := s.identity.AWS(ctx, region)
	if err != nil {
		return nil, err
	}
	request, err := s.awsRequest(ctx, "eks", "/clusters/"+name)
	if err != nil {
		return nil, err
	}
	if err := signer.NewSigner().SignHTTP(ctx, credentials, request, emptyPayload, "eks", region, time.Now()); err != nil {
		return nil, err
	}
	var answer struct {
		Cluster struct {
			Endpoint             string
			CertificateAuthority struct{ Data []byte }
		}
	}
	err = s.call(request, &answer)
	return []endpoint{{answer.Cluster.Endpoint, answer.Cluster.CertificateAuthority.Data}}, err
}

// eksToken signs a request that the cluster then sends to AWS, to learn who signed it.
func eksToken(ctx context.Context, s session) (string, error) {
	region, name := s.cluster[2], s.cluster[3]
	credentials, err := s.identity.AWS(ctx, region)
	if err != nil {
		return "", err
	}
	request, err := s.awsRequest(ctx, "sts", "/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60")
	if err != nil {
		return "", err
	}
	request.Header.Set("x-k8s-aws-id", name)
	signed, _, err := signer.NewSigner().PresignHTTP(ctx, credentials, request, emptyPayload, "sts", region, time.Now())
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed)), err
}

func (s session) azureToken(ctx context.Context, resource string) (string, error) {
	credential, err := s.identity.Azure(ctx)
	if err != nil {
		return "", err
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{resource + "/.default"}})
	return token.Token, err
}

// describeAKS takes no more than the address and the CA from the kubeconfigs that Azure offers.
func describeAKS(ctx context.Context, s session) ([]endpoint, error) {
	const management = "https://management.azure.com"
	token, err := s.azureToken(ctx, management)
	if err != nil {
		return nil, err
	}
	var answer struct{ Kubeconfigs []struct{ Value []byte } }
	if err := s.callWith(ctx, token, http.MethodPost, management+s.cluster[0]+"/listClusterUserCredential?api-version=2024-05-01", &answer); err != nil {
		return nil, err
	}
	var endpoints []endpoint
	for _, offered := range answer.Kubeconfigs {
		file, err := clientcmd.Load(offered.Value)
		if err != nil {
			return nil, errors.New("the answer holds no kubeconfig")
		}
		for _, cluster := range file.Clusters {
			endpoints = append(endpoints, endpoint{cluster.Server, cluster.CertificateAuthorityData})
		}
	}
	return endpoints, nil
}

func describeGKE(ctx context.Context, s session) ([]endpoint, error) {
	token, err := s.identity.GCP(ctx)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Endpoint   string
		MasterAuth struct{ ClusterCACertificate []byte }
	}
	err = s.callWith(ctx, token, http.MethodGet, "https://container.googleapis.com/v1/"+s.cluster[0], &answer)
	return []endpoint{{"https://" + answer.Endpoint, answer.MasterAuth.ClusterCACertificate}}, err
}

func (s session) callWith(ctx context.Context, token, method, address string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return s.call(request, answer)
}

// call quotes no refusal, since AWS's repeat the request with its session token.
func (s session) call(request *http.Request, answer any) error {
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
