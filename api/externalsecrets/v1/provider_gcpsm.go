package v1

// GCPSMVersionPolicy says what is read of a secret whose latest version is disabled or destroyed.
type GCPSMVersionPolicy string

const (
	// GCPSMLatestOrFail makes the read fail.
	GCPSMLatestOrFail GCPSMVersionPolicy = "LatestOrFail"
	// GCPSMLatestOrFetch reads the newest enabled version.
	GCPSMLatestOrFetch GCPSMVersionPolicy = "LatestOrFetch"
)

// GCPSMProvider reads from Google Cloud Secret Manager.
type GCPSMProvider struct {
	// The ID or number of the project that holds the secrets. It is required with `auth.secretRef`; otherwise the default is the cluster's project.
	ProjectID string `json:"projectID,omitempty"`
	// The region of regional secrets, such as `europe-west1`. By default, the secrets are global ones.
	Location string `json:"location,omitempty"`
	// What a read with no `version` does if the latest is disabled or destroyed: `LatestOrFail` (the default), or `LatestOrFetch` for the newest enabled one.
	SecretVersionSelectionPolicy GCPSMVersionPolicy `json:"secretVersionSelectionPolicy,omitempty"`
	// How to log in. Without a method, the controller's default credentials are used, where its own identity is allowed.
	Auth GCPAuth `json:"auth,omitempty,omitzero"`
}

// GCPAuth says how to log in to Google Cloud. Of several methods the first is used, in the order
// secretRef, workloadIdentity, workloadIdentityFederation.
type GCPAuth struct {
	// Logs in with a JSON key.
	SecretRef *GCPKeyAuth `json:"secretRef,omitempty"`
	// Logs in as a ServiceAccount of a GKE cluster.
	WorkloadIdentity *GCPWorkloadIdentity `json:"workloadIdentity,omitempty"`
	// Logs in through a workload identity pool, from any cluster.
	WorkloadIdentityFederation *GCPFederation `json:"workloadIdentityFederation,omitempty"`
}

// GCPKeyAuth is a login with a JSON key.
type GCPKeyAuth struct {
	// A Secret that holds the key file of a Google service account.
	SecretAccessKeySecretRef SecretKeySelector `json:"secretAccessKeySecretRef,omitempty,omitzero"`
}

// GCPWorkloadIdentity is a login as a ServiceAccount of a GKE cluster.
type GCPWorkloadIdentity struct {
	// The ServiceAccount. Its annotation `iam.gke.io/gcp-service-account` names a Google service account to impersonate.
	ServiceAccountRef ServiceAccountSelector `json:"serviceAccountRef"`
	// The cluster's region or zone. By default, the one in the issuer of the cluster's tokens.
	ClusterLocation string `json:"clusterLocation,omitempty"`
	// The cluster's name. By default, the one in the issuer of the cluster's tokens.
	ClusterName string `json:"clusterName,omitempty"`
	// The ID of the cluster's project. By default, the one in the issuer of the cluster's tokens.
	ClusterProjectID string `json:"clusterProjectID,omitempty"`
}

// GCPFederation is a login through a workload identity pool. It needs exactly one of credConfig, serviceAccountRef and awsSecurityCredentials.
type GCPFederation struct {
	// A credential configuration of type `external_account`. It uses the controller's own identity.
	CredConfig *GCPCredentialConfig `json:"credConfig,omitempty"`
	// A ServiceAccount whose token is exchanged. Its annotation `iam.gke.io/gcp-service-account` names a Google service account to impersonate.
	ServiceAccountRef *ServiceAccountSelector `json:"serviceAccountRef,omitempty"`
	// AWS keys, with which the proof of identity is signed.
	AWSSecurityCredentials *GCPAWSCredentials `json:"awsSecurityCredentials,omitempty"`
	// The pool's provider, as `//iam.googleapis.com/projects/…/providers/…`. It wins over that of `credConfig`, and is required without it.
	Audience string `json:"audience,omitempty"`
	// The URL from which `credConfig` may get its token. It must equal the file's `credential_source.url`.
	ExternalTokenEndpoint string `json:"externalTokenEndpoint,omitempty"`
	// A Google service account to impersonate. It wins over `credConfig` and the ServiceAccount's annotation.
	GCPServiceAccountEmail string `json:"gcpServiceAccountEmail,omitempty"`
}

// GCPCredentialConfig names the key of a ConfigMap that holds a credential configuration.
type GCPCredentialConfig struct {
	// The ConfigMap's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The ConfigMap's namespace. A SecretStore can name only its own. On a ClusterSecretStore the default is the ExternalSecret's.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// The key in the ConfigMap.
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// Reference implements Referrer.
func (c GCPCredentialConfig) Reference() ObjectReference {
	return ObjectReference{Kind: ConfigMapKind, Namespace: c.Namespace, Name: c.Name}
}

// GCPAWSCredentials is an AWS identity that a workload identity pool trusts.
type GCPAWSCredentials struct {
	// The AWS region, such as `eu-west-1`.
	Region string `json:"region"`
	// A Secret with the keys `aws_access_key_id`, `aws_secret_access_key` and, optionally, `aws_session_token`.
	AWSCredentialsSecretRef GCPAWSSecret `json:"awsCredentialsSecretRef"`
}

// GCPAWSSecret names a Secret that holds AWS keys.
type GCPAWSSecret struct {
	// The Secret's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The Secret's namespace. A SecretStore can name only its own. On a ClusterSecretStore the default is the ExternalSecret's.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Reference implements Referrer.
func (s GCPAWSSecret) Reference() ObjectReference {
	return ObjectReference{Kind: SecretKind, Namespace: s.Namespace, Name: s.Name}
}

// VaultGCPAuth is a login to Vault with a Google identity. With neither secretRef nor workloadIdentity it is
// that of the controller's machine, where the controller's own identity is allowed.
type VaultGCPAuth struct {
	// Where the method is mounted. By default, `gcp`.
	Path string `json:"path,omitempty"`
	// The Vault role.
	Role string `json:"role"`
	// It is kept, and has no effect.
	ProjectID string `json:"projectID,omitempty"`
	// It is kept, and has no effect.
	Location string `json:"location,omitempty"`
	// Logs in to an `iam` role with a JSON key. It wins over `workloadIdentity`.
	SecretRef *GCPKeyAuth `json:"secretRef,omitempty"`
	// Logs in to an `iam` role as the Google service account that a ServiceAccount's annotation names.
	WorkloadIdentity *GCPWorkloadIdentity `json:"workloadIdentity,omitempty"`
	// It is kept, and has no effect: a login to a `gce` role is always as the controller's machine.
	ServiceAccountRef *ServiceAccountSelector `json:"serviceAccountRef,omitempty"`
}
