//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

func killGroup(leader *os.Process) error {
	if syscall.Kill(-leader.Pid, syscall.SIGKILL) != nil {
		return os.ErrProcessDone
	}
	return nil
}
