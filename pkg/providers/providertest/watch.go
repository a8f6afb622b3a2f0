package providertest

import (
	"context"
	"sync"
	"testing"

	"inlay.dev/inlay/pkg/providers"
)

// Watch runs a client's watch until stop is called, or the test ends.
func Watch(t *testing.T, client providers.Client, interest providers.Interest) (changes <-chan string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	told := make(chan string, 1000)
	var running sync.WaitGroup
	running.Go(func() { client.(providers.Watcher).Watch(ctx, interest, func(key string) { told <- key }) })
	t.Cleanup(running.Wait)
	return told, func() {
		cancel()
		running.Wait()
	}
}
