//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// EndWithHelpers makes the end of a command's context kill what git has started too. A download would otherwise carry on.
func EndWithHelpers(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
