//go:build unix

package postgres

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// An account is who Postgres runs as. A nil credential means the current user.
type account struct{ credential *syscall.Credential }

// serverAccount picks another account for root, since Postgres refuses to run as root.
func serverAccount() (*account, error) {
	if os.Geteuid() != 0 {
		return &account{}, nil
	}
	found, err := user.Lookup("postgres")
	if err != nil {
		if found, err = user.Lookup("nobody"); err != nil {
			return nil, errors.New(`there is no "postgres" or "nobody" account to run Postgres as: run patchbench as an ordinary user`)
		}
	}
	uid, uidErr := strconv.ParseInt(found.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(found.Gid, 10, 64)
	return &account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

func (a *account) own(dir string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(dir, int(a.credential.Uid), int(a.credential.Gid))
}

// command prepares a Postgres program to work on the cluster in dir. Call release once it has ended.
func (a *account) command(ctx context.Context, program, dir string, args ...string) (cmd *exec.Cmd, release func(), err error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	if a.credential != nil && runtime.GOOS == "linux" {
		// The account may be shut out of a parent, such as root's home. An inherited handle goes around it.
		dir = "/proc/self/fd/3"
	}
	cmd = exec.CommandContext(ctx, program, append([]string{"-D", dir}, args...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	cmd.ExtraFiles = []*os.File{handle}
	// In a group of its own it outlasts Ctrl-C, until its clients have finished.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential, Setpgid: true}
	endWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	return cmd, func() { _ = handle.Close() }, nil
}
