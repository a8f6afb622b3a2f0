package check

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/secrets/stores"
)

// checkWebhooks finds the admission webhooks of External Secrets Operator. Those of a policy engine have other names.
func (c *checker) checkWebhooks(ctx context.Context, object manifests.Object) {
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err := decode(object, &configuration); err != nil {
		c.report.skip(object, "%v", err)
		return
	}
	for _, webhook := range configuration.Webhooks {
		switch service := webhook.ClientConfig.Service; {
		case !strings.HasSuffix(webhook.Name, "."+v1.GroupVersion.Group):
		case webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore,
			service != nil && c.input.cluster != nil && c.input.cluster.serves(ctx, service.Namespace, service.Name):
			c.report.add(object, warning(TopicWebhook, "is External Secrets Operator's, and must be deleted when that is stopped"))
		default:
			c.report.add(object, blocker(TopicWebhook, "is External Secrets Operator's, and refuses every change while that is not running: delete it"))
		}
	}
}

// ownCRD gives nil for a CRD of another API.
func ownCRD(object manifests.Object) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if group, _, _ := unstructured.NestedString(object.Object, "spec", "group"); !isOfAPI(group) || decode(object, crd) != nil {
		return nil
	}
	return crd
}

// checkCRD finds what stands in the way of replacing a CRD that is installed.
func (c *checker) checkCRD(object manifests.Object) {
	crd := ownCRD(object)
	if crd == nil || !slices.Contains([]string{v1.ExternalSecretKind, v1.ClusterExternalSecretKind, v1.SecretStoreKind, v1.ClusterSecretStoreKind}, crd.Spec.Names.Kind) {
		return
	}
	if c.options.Class.Required && crd.Spec.Names.Kind == v1.ExternalSecretKind && !slices.ContainsFunc(crd.Spec.Versions, hasOperatorDefaults) {
		c.report.add(object, blocker(TopicCRD, "lacks the defaults without which External Secrets Operator writes nothing: apply inlay crds --with-eso-defaults"))
	}
	for _, version := range crd.Status.StoredVersions {
		if version != "v1" && version != "v1beta1" {
			c.report.add(object, blocker(TopicCRD, "status.storedVersions: has %s, which Inlay's CRD lacks: store the objects anew and remove it", version))
		}
	}
	if conversion := crd.Spec.Conversion; conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter {
		c.report.add(object, blocker(TopicCRD, "spec.conversion: calls a webhook that goes with External Secrets Operator: set the strategy None"))
	}
	if release := crd.Annotations["meta.helm.sh/release-name"]; release != "" && crd.Annotations["helm.sh/resource-policy"] != "keep" {
		c.report.add(object, warning(TopicCRD, "uninstalling the Helm release %s would delete it, its objects and the Secrets that they own", release))
	}
}

func hasOperatorDefaults(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version.Schema != nil && version.Schema.OpenAPIV3Schema != nil && version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["target"].Default != nil
}

// checkAccounts finds a store that logs in as a ServiceAccount of External Secrets Operator's chart.
func (c *checker) checkAccounts(ctx context.Context, object manifests.Object, store v1.Store, namespace string) {
	for _, ref := range stores.Dependencies(store, namespace) {
		if ref.Kind != v1.ServiceAccountKind {
			continue
		}
		if account, err := c.input.find(ctx, "v1", ref); err == nil && account.GetLabels()[operatorLabel] == operatorName {
			c.report.add(object, warning(TopicIdentity, "logs in as %s, which is deleted with External Secrets Operator's release", ref))
		}
	}
}
