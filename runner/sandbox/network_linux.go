package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// Network is a private loopback that several confined processes share, such as
// one side's benchmarks and their server.
type Network struct {
	holder *exec.Cmd
	pid    string
}

// NewNetwork makes a network that lasts until Close, or until ctx ends.
func NewNetwork(ctx context.Context) (*Network, error) {
	args := []string{"--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"}
	if os.Geteuid() != 0 {
		args = append(args, "--unshare-user")
	}
	// The holder runs none of the submitted code. It only keeps the namespace alive.
	holder := exec.CommandContext(ctx, "bwrap", append(args, "sh", "-c", "echo $$; exec sleep infinity")...)
	holder.SysProcAttr = ownGroup()
	out, err := holder.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	pid, err := bufio.NewReader(out).ReadString('\n')
	n := &Network{holder, strings.TrimSpace(pid)}
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("making a private network: %w", err)
	}
	return n, nil
}

// Close ends the network.
func (n *Network) Close() {
	_ = killGroup(n.holder.Process)
	_ = n.holder.Wait() // reports the kill
}

// enter returns the words that run a command on the network.
func (n *Network) enter() []string {
	switch {
	case n == nil:
		return nil
	case os.Geteuid() == 0:
		return []string{"nsenter", "--target", n.pid, "--net"}
	}
	return []string{"nsenter", "--target", n.pid, "--net", "--user", "--preserve-credentials"}
}

// listens reads the kernel's socket tables, since we cannot connect from outside.
func (n *Network) listens(port int) bool {
	const stateListen = "0A"
	entry := regexp.MustCompile(fmt.Sprintf(`:%04X \S+ %s `, port, stateListen))
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/" + n.pid + "/net/" + name) // tcp6 may not exist
		if entry.Match(table) {
			return true
		}
	}
	return false
}
