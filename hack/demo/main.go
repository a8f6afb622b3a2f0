// Command demo starts real servers on loopback, and shows Inlay carrying values from Vault and SOPS into three kinds of target,
// through a Flux Kustomization into a Deployment, and into another namespace, where a Deployment restarts. Last, it undoes a bad rotation.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"inlay.dev/inlay/internal/testenv/stack"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	// The API server and etcd have process groups of their own, so they would outlive a demo that a signal ended.
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer release()
	defer func() {
		if ctx.Err() != nil {
			err = errors.New("interrupted; the servers are stopped")
		}
	}()

	fmt.Println("Starting kube-apiserver, etcd, the garbage collector and Vault on loopback.")
	servers, err := stack.Start(ctx)
	if err != nil {
		return err
	}
	defer servers.Stop()
	return (&story{Stack: servers}).tell(ctx)
}
