package sandbox

import (
	"cmp"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func (l Limits) withDefaults() Limits {
	d := DefaultLimits
	return Limits{cmp.Or(l.Memory, d.Memory), cmp.Or(l.Tasks, d.Tasks), cmp.Or(l.Disk, d.Disk), cmp.Or(l.Output, d.Output)}
}

// watch stops a container's command that passes a limit. It polls, since cgroups
// are closed to an ordinary user on many hosts and rlimits count one process only.
func (r *container) watch(b Box, ended <-chan struct{}, stop func(error)) {
	limits, writable := b.Limits, append([]string{r.temp}, b.Writable...)
	started, freeAtStart := time.Now(), freeSpace(r.temp)
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ended:
			return
		case <-tick.C:
		}
		switch used := r.usage(); {
		case used.tasks > limits.Tasks:
			stop(&LimitError{"process", strconv.Itoa(limits.Tasks) + " processes and threads"})
		case used.memory > limits.Memory:
			stop(sizeLimit("memory", limits.Memory))
		// Free space is cheap to read but counts others' writes, so it only prompts the walk.
		case freeAtStart-freeSpace(r.temp) > limits.Disk && writtenSince(started, writable)+used.unlinked > limits.Disk:
			stop(sizeLimit("disk", limits.Disk))
		}
	}
}

// usage is what a container's command holds at one moment.
type usage struct {
	tasks int
	// unlinked is the size of the files that are deleted but still open.
	memory, unlinked int64
}

func (r *container) usage() (used usage) {
	// Shared memory can be mapped, held by name, or both, so the larger count stands.
	var mapped, held int64
	seen := map[[2]uint64]bool{}
	processes, _ := filepath.Glob("/proc/" + strconv.Itoa(r.launcher.Pid) + "/root/proc/[0-9]*") // the pattern is well formed
	for _, dir := range processes {
		if filepath.Base(dir) == "1" {
			continue
		}
		status, _ := os.ReadFile(dir + "/status") // empty if it has just ended
		used.tasks += int(statusField(status, "Threads"))
		used.memory += (statusField(status, "RssAnon") + statusField(status, "VmSwap")) << 10
		mapped += statusField(status, "RssShmem") << 10

		open, _ := filepath.Glob(dir + "/fd/*")
		for _, file := range open {
			var stat unix.Stat_t
			if unix.Stat(file, &stat) != nil || stat.Nlink > 0 || seen[[2]uint64{stat.Dev, stat.Ino}] {
				continue
			}
			seen[[2]uint64{stat.Dev, stat.Ino}] = true
			if name, _ := os.Readlink(file); strings.HasPrefix(name, "/memfd:") {
				held += stat.Blocks * 512
			} else {
				used.unlinked += stat.Blocks * 512
			}
		}
	}
	for _, size := range r.segmentSizes() {
		held += size
	}
	used.memory += max(mapped, held)
	return used
}

// segmentSizes gives the resident bytes of each System V segment. They outlive their processes.
func (r *container) segmentSizes() (sizes []int64) {
	const rssColumn = 14
	if r.segments == nil {
		return nil
	}
	table, _ := io.ReadAll(io.NewSectionReader(r.segments, 0, math.MaxInt32)) // the kernel's own text
	for row := range strings.Lines(string(table)) {
		if fields := strings.Fields(row); len(fields) > rssColumn {
			if size, err := strconv.ParseInt(fields[rssColumn], 10, 64); err == nil { // not the heading
				sizes = append(sizes, size)
			}
		}
	}
	return sizes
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
