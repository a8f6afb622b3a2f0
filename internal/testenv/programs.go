// Package testenv finds the pinned programs that `make tools` installs, and runs the servers among them on loopback.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Root is the folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// FindProgram gives the path of a pinned program.
func FindProgram(name string) (string, error) {
	path := filepath.Join(Root(), "bin", "tools", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed; run make tools: %w", name, err)
	}
	return path, nil
}

// Program gives the path of a pinned program, and fails the test if it is missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := FindProgram(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
