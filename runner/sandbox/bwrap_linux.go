package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// systemPaths are the host's installed programs and what they need to start.
// /etc as a whole would show the host's configuration.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/java-*", "/etc/ssl/certs",
	"/sys/kernel/mm/transparent_hugepage", // the Go runtime sizes its heap by it
}

// onlinePaths let a download resolve names and trust certificates.
var onlinePaths = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/pki", "/etc/ca-certificates"}

var systemMounts = sync.OnceValue(func() []string {
	var args []string
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
				args = append(args, "--symlink", target, path)
			} else {
				args = append(args, "--ro-bind-try", path, path)
			}
		}
	}
	return args
})

// madeUpFiles stand in for the host's, for tests that look up localhost or their user.
var madeUpFiles = map[string]string{
	"hosts":  "127.0.0.1 localhost sandbox\n::1 localhost\n",
	"passwd": "nobody:x:65534:65534::/tmp:/bin/sh\n",
	"group":  "nogroup:x:65534:\n",
}

// bwrapArgs builds the command line. File descriptor 3 gets the child's pid,
// and the child waits for a byte on 4.
func (b Box) bwrapArgs(c Command, temp string) ([]string, error) {
	args := slices.Concat(b.Network.enter(), []string{
		"bwrap", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox",
		"--as-pid-1", "--die-with-parent", "--info-fd", "3", "--block-fd", "4",
		"--proc", "/proc", "--dev", "/dev", "--bind", temp, "/tmp", "--bind", temp, "/dev/shm",
		"--perms", "0755", "--dir", "/etc", "--perms", "0755", "--dir", "/etc/ssl",
	}, systemMounts())

	etc, err := b.writeMadeUpFiles()
	if err != nil {
		return nil, err
	}
	for name := range madeUpFiles {
		args = append(args, "--ro-bind", filepath.Join(etc, name), "/etc/"+name)
	}
	if b.Online {
		for _, path := range onlinePaths {
			args = append(args, "--ro-bind-try", path, path)
		}
	} else if b.Network == nil {
		args = append(args, "--unshare-net")
	}
	for _, path := range b.ReadOnly {
		args = append(args, "--perms", "0755", "--dir", filepath.Dir(path), "--ro-bind", path, path)
	}
	for _, path := range b.Writable {
		args = append(args, "--perms", "0755", "--dir", filepath.Dir(path), "--bind", path, path)
	}
	// What stays writable is on disk, where the watchdog counts it.
	args = append(args, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", c.Dir)

	env := slices.Concat([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "TMPDIR=/tmp"}, b.Env, c.Env)
	account := strconv.Itoa(nobody)
	if os.Geteuid() == 0 {
		// A user namespace would map to real root. Mount as root, then become nobody.
		args = append(args, "--", "/usr/bin/setpriv", "--reuid", account, "--regid", account, "--clear-groups",
			"--bounding-set", "-all", "--inh-caps", "-all", "--pdeathsig", "KILL")
	} else {
		args = append(args, "--unshare-user", "--uid", account, "--gid", account)
	}
	// The environment is set last, so that it cannot steer the programs that confine.
	return slices.Concat(args, []string{"--", "/usr/bin/env", "-i"}, env, []string{"PWD=" + c.Dir}, c.Args), nil
}

var madeUpFilesLock sync.Mutex

func (b Box) writeMadeUpFiles() (dir string, err error) {
	madeUpFilesLock.Lock()
	defer madeUpFilesLock.Unlock()
	dir = filepath.Join(b.Scratch, "etc")
	if err := os.Mkdir(dir, 0o755); errors.Is(err, os.ErrExist) {
		return dir, nil
	}
	for name, content := range madeUpFiles {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir, err
}

func (p *Process) startConfined(ctx context.Context, b Box, c Command, temp string) error {
	limits := b.Limits.withDefaults()
	args, err := b.bwrapArgs(c, temp)
	if err = cmp.Or(err, b.Adopt(temp)); err != nil {
		return err
	}
	info, childInfo, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(info, childInfo)
	childGate, gate, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(gate, childGate) // which lets the child go

	p.prepare(ctx, args, []string{"PATH=" + os.Getenv("PATH")}, c)
	p.cmd.Dir, p.cmd.ExtraFiles = "/", []*os.File{childInfo, childGate}
	p.meter(limits.Output)
	if err := p.start(c.Core); err != nil {
		return err
	}
	closeAll(childInfo)
	lifeline, err := p.attachLifeline()
	if err != nil {
		p.cancel(err)
		return nil // Wait reports it
	}

	var child struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&child) != nil {
		return nil // bubblewrap failed, and Wait has its message
	}
	p.pid = child.PID
	if _, err := fmt.Fprintln(lifeline, p.pid); err != nil {
		p.cancel(err)
	}
	// A fork loop or a huge file is quicker than the watchdog. These stop it
	// a little past the limit, so that the watchdog can still name the cause.
	for resource, most := range map[int]uint64{unix.RLIMIT_NPROC: uint64(limits.Tasks) * 2, unix.RLIMIT_FSIZE: uint64(limits.Disk) * 2, unix.RLIMIT_CORE: 0} {
		_ = unix.Prlimit(p.pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil) // fails if the limit is already lower
	}
	go p.watch(limits, append([]string{temp}, b.Writable...))
	return nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // pipe ends, some closed already
	}
}
