package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/stack"
)

const (
	namespace = "shop"
	// issuer is the value in examples/sops/settings.yaml.
	issuer = "https://login.example.com"

	readApplied = `kubectl get deployment shop -o jsonpath='{..env[0].value}'`
	readCopy    = `kubectl -n checkout get secret database -o go-template='{{base64decode .data.password}}'`
	readRestart = `kubectl -n checkout get events --field-selector reason=Restarted -o jsonpath='{..message}'`
)

var readTargets = []string{
	`kubectl get secret login -o go-template='{{base64decode .data.clientID}} {{base64decode .data.issuer}}'`,
	`kubectl get configmap login -o go-template='{{.data.clientID}} {{.data.issuer}}'`,
	`kubectl get oidcclient login -o go-template='{{.spec.clientID}} {{.spec.issuer}}'`,
}

// story runs the commands that it prints. After a failure it does nothing more.
type story struct {
	*stack.Stack
	err error
}

func (s *story) tell(ctx context.Context) error {
	s.say("1. Install the chart with examples/values.yaml, kustomization.enabled, and replication from the namespace shop. No pod can run here, so bin/inlay runs as the chart's ServiceAccounts.")
	controller, err := s.prepare(ctx)
	if err != nil {
		return err
	}
	defer controller.Kill()
	applier, err := s.StartKustomizationController(ctx)
	if err != nil {
		return err
	}
	defer applier.Kill()
	fmt.Printf("   inlay %s\n   inlay %s\n", strings.Join(controller.Args, " "), strings.Join(applier.Args, " "))

	s.say("2. Put a client ID into Vault, and an issuer into a file encrypted with SOPS.")
	s.show(ctx, "vault kv put -field=version secret/shop/oidc clientID=client-one")
	s.show(ctx, "examples/sops/publish.sh shop examples/sops/settings.yaml")
	s.show(ctx, "grep ^issuer settings.sops.yaml | cut -c1-72")

	s.say("3. Ask for both values in a Secret, a ConfigMap and a custom resource.")
	s.show(ctx, "kubectl apply -f examples/sops/store.yaml -f examples/three-targets")
	s.showTargets(ctx, "client-one")
	s.show(ctx, "kubectl get externalsecrets")

	s.say("4. Rotate the value in Vault. All three follow at their next refresh.")
	s.show(ctx, "vault kv put -field=version secret/shop/oidc clientID=client-two")
	s.showTargets(ctx, "client-two")

	s.say("5. Feed a Vault value to a Flux Kustomization. A stand-in for source-controller serves its repository.")
	s.show(ctx, "grep -F '${' examples/flux-substitute/repository/deployment.yaml")
	s.show(ctx, "vault kv put -field=version secret/cluster/settings dns.zone=example.com")
	s.show(ctx, "kubectl apply -f examples/flux-substitute")
	s.await(ctx, readApplied, "https://shop.example.com")

	s.say("6. Rotate that value. The applied Deployment follows, though the Kustomization's interval is an hour.")
	s.show(ctx, "vault kv put -field=version secret/cluster/settings dns.zone=example.org")
	s.await(ctx, readApplied, "https://shop.example.org")

	s.showRestart(ctx)
	s.showRollback(ctx)

	if s.err != nil {
		return fmt.Errorf("%w\nThe controllers' logs:\n%s%s", s.err, &controller.Output, &applier.Output)
	}
	s.say("Done. Stopping the servers.")
	return nil
}

func (s *story) showRestart(ctx context.Context) {
	s.say("7. Copy a Secret to a second namespace, where a Deployment uses it.")
	s.show(ctx, "vault kv put -field=version secret/shop/database password=password-one")
	s.show(ctx, "kubectl create namespace checkout")
	s.show(ctx, "kubectl apply -f examples/replication/externalsecret.yaml")
	s.await(ctx, readCopy, "password-one")
	s.show(ctx, "kubectl -n checkout apply -f examples/replication/deployment.yaml")

	s.say("8. Rotate the password. The copy follows, and then the Deployment restarts.")
	s.show(ctx, "vault kv put -field=version secret/shop/database password=password-two")
	s.await(ctx, readCopy, "password-two")
	s.await(ctx, readRestart, "restarted because Secret database changed")
	s.show(ctx, "kubectl -n checkout get deployment checkout -o jsonpath='{.spec.template.metadata.annotations}'")
}

func (s *story) showRollback(ctx context.Context) {
	s.say("9. A rotation goes wrong. Ask what changed, and whom it has reached.")
	s.show(ctx, "vault kv put -field=version secret/shop/database password=mistake")
	s.await(ctx, readCopy, "mistake")
	s.show(ctx, "inlay why database")

	s.say("10. Roll back. The Secret and its copy have the last good password again, though Vault still has the bad one.")
	s.show(ctx, "inlay rollback database")
	s.await(ctx, readCopy, "password-two")
	s.show(ctx, "inlay status database")
}

func (s *story) prepare(ctx context.Context) (*stack.Controller, error) {
	if err := os.Symlink(stack.Example(""), filepath.Join(s.Home, "examples")); err != nil {
		return nil, err
	}
	if _, err := s.shell(ctx, "kubectl create namespace "+namespace+" && kubectl config set-context --current --namespace "+namespace); err != nil {
		return nil, err
	}
	if err := s.ApplyVaultStore(ctx, namespace, "vault.yaml"); err != nil {
		return nil, err
	}
	if err := s.PublishExample(ctx, namespace, "shop", "flux-substitute/repository"); err != nil {
		return nil, err
	}
	if err := s.InstallChart(ctx, "{kustomization: {enabled: true}, replication: {enabled: true, sourceNamespaces: ["+namespace+"]}}"); err != nil {
		return nil, err
	}
	return s.StartController(ctx)
}

func (s *story) shell(ctx context.Context, command string) (string, error) {
	return s.Run(ctx, "", "/bin/sh", "-c", `PATH="$0:$PATH"; `+command, filepath.Join(testenv.Root(), "bin"))
}

func (s *story) say(text string) {
	if s.err == nil {
		fmt.Printf("\n%s\n", text)
	}
}

func (s *story) show(ctx context.Context, command string) {
	if s.err != nil {
		return
	}
	var output string
	if output, s.err = s.shell(ctx, command); s.err == nil {
		printResult(command, output)
	}
}

// showTargets prints each target once it holds both values.
func (s *story) showTargets(ctx context.Context, clientID string) {
	for _, command := range readTargets {
		s.await(ctx, command, clientID+" "+issuer)
	}
}

// await shows a command once it prints what is wanted.
func (s *story) await(ctx context.Context, command, want string) {
	ctx, cancel := context.WithTimeout(ctx, testenv.Patience)
	defer cancel()
	for s.err == nil {
		if output, _ := s.shell(ctx, command); output == want {
			printResult(command, output)
			return
		}
		select {
		case <-ctx.Done():
			s.err = fmt.Errorf("%s never printed %q", command, want)
		case <-time.After(testenv.Poll):
		}
	}
}

func printResult(command, output string) {
	fmt.Printf("   $ %s\n", command)
	for line := range strings.Lines(output) {
		fmt.Printf("   %s\n", strings.TrimRight(line, "\n"))
	}
}
