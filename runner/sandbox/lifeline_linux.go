package sandbox

import (
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// attachLifeline ends the sandbox if we are killed. The parent-death signal is
// not enough: as root, bubblewrap drops the right to signal another account,
// and a program can switch the signal off.
//
// It covers the process group at once. The caller writes the inner pid, on one
// line, when it is known, since that process may leave the group.
func (p *Process) attachLifeline() (io.Writer, error) {
	line := exec.Command("/bin/sh", "-c", `read -r inner; read -r _; kill -9 -"$0" $inner`, strconv.Itoa(p.cmd.Process.Pid))
	line.Env, line.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	// No second line is written, so the shell reads until we are gone.
	pipe, err := line.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := line.Start(); err != nil {
		return nil, err
	}
	go func() {
		<-p.done
		_ = line.Process.Kill()
		_ = line.Wait() // always "killed"
	}()
	return pipe, nil
}
