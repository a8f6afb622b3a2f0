// Package version tells which build of Inlay is running, to its user and to the servers that it calls.
package version

// Version is set by the linker.
var Version = "dev"

// UserAgent names Inlay in a server's log.
func UserAgent() string { return "inlay/" + Version }
