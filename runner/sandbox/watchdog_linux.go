package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func (l Limits) withDefaults() Limits {
	d := DefaultLimits
	return Limits{cmp.Or(l.Memory, d.Memory), cmp.Or(l.Tasks, d.Tasks), cmp.Or(l.Disk, d.Disk), cmp.Or(l.Output, d.Output)}
}

// watch ends a confined process that passes a limit. It polls, since cgroups
// are closed to an ordinary user on many hosts and rlimits count one process only.
func (p *Process) watch(limits Limits, writable []string) {
	started, freeAtStart := time.Now(), freeSpace(writable[0])
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-p.done:
			return
		case <-tick.C:
		}
		switch memory, tasks := p.usage(); {
		case tasks > limits.Tasks:
			p.cancel(&LimitError{"process", strconv.Itoa(limits.Tasks) + " processes and threads"})
		case memory > limits.Memory:
			p.cancel(sizeLimit("memory", limits.Memory))
		// Free space is cheap to read but counts others' writes, so it only prompts the walk.
		case freeAtStart-freeSpace(writable[0]) > limits.Disk && writtenSince(started, writable)+p.unlinkedBytes() > limits.Disk:
			p.cancel(sizeLimit("disk", limits.Disk))
		}
	}
}

// processes lists the directories of the sandbox's own /proc.
func (p *Process) processes() []string {
	root := "/proc/" + strconv.Itoa(p.pid) + "/root"
	inside, err := os.Stat(root + "/proc/1")
	if outside, _ := os.Stat("/proc/1"); err != nil || os.SameFile(inside, outside) {
		return nil // it has ended, or has not left the host's root yet
	}
	dirs, _ := filepath.Glob(root + "/proc/[0-9]*") // the pattern is well formed
	return dirs
}

func (p *Process) usage() (memory int64, tasks int) {
	for _, dir := range p.processes() {
		status, _ := os.ReadFile(dir + "/status") // empty if it has just ended
		memory += (statusField(status, "RssAnon") + statusField(status, "RssShmem") + statusField(status, "VmSwap")) << 10
		tasks += int(statusField(status, "Threads"))
	}
	return memory, tasks
}

// unlinkedBytes sums the files that are deleted but still held open.
func (p *Process) unlinkedBytes() (total int64) {
	for _, dir := range p.processes() {
		open, _ := filepath.Glob(dir + "/fd/*")
		for _, file := range open {
			var stat unix.Stat_t
			if unix.Stat(file, &stat) == nil && stat.Nlink == 0 {
				total += stat.Blocks * 512
			}
		}
	}
	return total
}

func freeSpace(dir string) int64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(dir, &stat)                   // zero once the directory is gone
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // Bsize is narrower on some architectures.
}

// writtenSince sums the files changed since a time. It goes by the inode's time, which cannot be set.
func writtenSince(since time.Time, dirs []string) (total int64) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			var stat unix.Stat_t
			if unix.Lstat(path, &stat) == nil && stat.Ctim.Sec >= since.Unix() {
				total += stat.Blocks * 512
			}
			return nil
		})
	}
	return total
}
