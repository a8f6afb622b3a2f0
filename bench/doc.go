// Package bench measures bin/inlay against real servers. docs/performance.md has the method and the figures.
package bench
