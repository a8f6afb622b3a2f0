package cli

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"inlay.dev/inlay/internal/secrets/notify"
)

// refreshFlags set up POST /refresh.
type refreshFlags struct{ address, tokenFile string }

func (f *refreshFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "refresh-addr", "", "the address of POST /refresh, which refreshes the readers of a key; HTTPS with --metrics-secure")
	flags.StringVar(&f.tokenFile, "refresh-token-file", "", "the file with the bearer token for --refresh-addr")
}

func (f *refreshFlags) isOn() bool { return f.address != "" && f.address != "0" }

func (f *refreshFlags) validate(controllers *controllerSet) error {
	switch {
	case f.address == "" && f.tokenFile != "":
		return errors.New("--refresh-token-file needs --refresh-addr")
	case !f.isOn():
		return nil
	case f.tokenFile == "":
		return errors.New("--refresh-addr needs --refresh-token-file")
	case !slices.ContainsFunc(controllers.chosen, func(kind controllerKind) bool { return kind.name == "externalsecret" }):
		return errors.New("--refresh-addr needs externalsecret among --controllers")
	}
	if err := notify.TokenFile(f.tokenFile).Check(); err != nil {
		return fmt.Errorf("--refresh-token-file: %w", err)
	}
	return nil
}

// addRefresh serves the endpoint on every replica. A process without one still follows what the others are told.
func addRefresh(ctx context.Context, running *process) (*notify.Follower, error) {
	flags := running.flags
	journal := notify.NewJournal(running.cluster.Core.ConfigMaps(running.home))
	scope := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", flags.namespace, flags.class.Name, flags.shard))
	follower := &notify.Follower{Journal: journal, Name: fmt.Sprintf("%s-%x", flags.leaseName(), scope[:4]), Expected: flags.refresh.isOn()}
	if !flags.refresh.isOn() {
		return follower, nil
	}
	listener, err := running.listenForRefresh(ctx)
	if err != nil {
		return nil, err
	}
	server := notify.NewServer(notify.TokenFile(flags.refresh.tokenFile), journal.Add, runtimemetrics.Registry)
	return follower, running.cluster.Add(&manager.Server{Name: "refresh", Server: server, Listener: listener, ShutdownTimeout: new(10 * time.Second)})
}

func (p *process) listenForRefresh(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.flags.refresh.address)
	if err != nil {
		return nil, fmt.Errorf("--refresh-addr: %w", err)
	}
	if p.tls != nil {
		return tls.NewListener(listener, p.tls), nil
	}
	return listener, nil
}
