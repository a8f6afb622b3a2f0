package check

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/offline/manifests"
)

// The chart of External Secrets Operator gives its controller this label.
const operatorLabel, operatorName = "app.kubernetes.io/name", "external-secrets"

// ambientVariables serve every store there, and here only those that may use the controller's identity.
var ambientVariables = []string{"VAULT_NAMESPACE", "VAULT_HEADERS", "VAULT_CLIENT_CERT", "VAULT_SKIP_VERIFY"}

// checkOperator finds the Vault settings in the environment of External Secrets Operator that would no longer serve the same stores.
func (c *checker) checkOperator(ctx context.Context) {
	deployments := c.input.objects
	if cluster := c.input.cluster; cluster != nil {
		listed, err := cluster.untyped.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).List(ctx, metav1.ListOptions{LabelSelector: operatorLabel + "=" + operatorName})
		if err != nil {
			c.report.Gaps = append(c.report.Gaps, Gap{Reason: "the environment of External Secrets Operator: " + err.Error(), Objects: []string{"its Deployment"}})
			return
		}
		deployments = nil
		for _, item := range listed.Items {
			deployments = append(deployments, manifests.Object{Unstructured: &item})
		}
	}
	for _, object := range deployments {
		var deployment appsv1.Deployment
		if object.GetKind() != "Deployment" || object.GetLabels()[operatorLabel] != operatorName || decode(object, &deployment) != nil {
			continue
		}
		for _, container := range deployment.Spec.Template.Spec.Containers {
			for _, variable := range container.Env {
				c.checkVariable(object, variable.Name)
			}
		}
	}
}

func (c *checker) checkVariable(operator manifests.Object, name string) {
	if name == "VAULT_SKIP_VERIFY" || name == "VAULT_TLS_SERVER_NAME" {
		c.report.add(operator, warning(TopicIdentity, "sets %s, which Inlay ignores for a store that names its CA", name))
	}
	if slices.Contains(ambientVariables, name) && !c.options.AllowAmbient {
		c.report.add(operator, warning(TopicIdentity, "sets %s, which in Inlay serves no SecretStore or generator", name).withFlag("--allow-ambient-credentials"))
	}
}
