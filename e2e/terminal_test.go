package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// answer runs a command with a terminal as its input, calls meanwhile once it has asked, and gives what it prints after the reply.
func (n *tenant) answer(code int, line, reply string, meanwhile func()) string {
	n.t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(n.t, err)
	defer keyboard.Close()
	require.NoError(n.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(n.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(n.t, err)
	defer terminal.Close()

	command := servers.Command(n.t.Context(), filepath.Join(binaries, "inlay"), append(strings.Fields(line), "-n", n.namespace)...)
	pipe, err := command.StdoutPipe()
	require.NoError(n.t, err)
	command.Stdin, command.Stderr = terminal, command.Stdout
	require.NoError(n.t, command.Start())
	output := bufio.NewReader(pipe)
	var question string
	for !strings.HasSuffix(question, "[y/N]") {
		part, err := output.ReadString(']')
		question += part
		require.NoError(n.t, err, question)
	}
	meanwhile()
	_, err = keyboard.WriteString(reply + "\n")
	require.NoError(n.t, err)
	rest, err := io.ReadAll(output)
	require.NoError(n.t, err)
	_ = command.Wait()
	require.Equal(n.t, code, command.ProcessState.ExitCode(), string(rest))
	assertNoValues(n.t, "the output", question+string(rest))
	return string(rest)
}
