package sandbox

import (
	"os/exec"
	"strconv"
	"syscall"
)

// attachLifeline ends the sandbox if we are killed. The parent-death signal is
// not enough: as root, bubblewrap drops the right to signal another account,
// and a program can switch the signal off.
func (p *Process) attachLifeline() error {
	line := exec.Command("/bin/sh", "-c", `read -r _; kill -9 "$0"`, strconv.Itoa(p.pid))
	line.Env, line.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	// Nothing is written to the pipe, so the shell reads until we are gone.
	if _, err := line.StdinPipe(); err != nil {
		return err
	}
	if err := line.Start(); err != nil {
		return err
	}
	go func() {
		<-p.done
		_ = line.Process.Kill()
		_ = line.Wait() // always "killed"
	}()
	return nil
}
