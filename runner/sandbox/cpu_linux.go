package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ownGroup gives a process its own session, away from our terminal, and ends it if we are killed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// Cores returns one logical CPU of each physical core that we may use, within any CPU quota.
func Cores() []Core {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	var cores []Core
	taken := map[string]bool{}
	for id, left := 0, allowed.Count(); left > 0 && len(cores) < Procs; id++ {
		if !allowed.IsSet(id) {
			continue
		}
		left--
		siblings, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", id))
		if err != nil || !taken[string(siblings)] {
			taken[string(siblings)] = true
			cores = append(cores, Core{ID: id, Pinned: true})
		}
	}
	return cores
}

// run calls do on a thread that is pinned to the core. A child that it forks
// inherits the core for all its threads, and its runtime sees only that one.
func (c Core) run(do func() error) error {
	if !c.Pinned {
		return do()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, only unix.CPUSet
	only.Set(c.ID)
	if err := unix.SchedGetaffinity(0, &before); err != nil {
		return err
	}
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return err
	}
	defer func() { _ = unix.SchedSetaffinity(0, &before) }() // it was allowed a moment ago
	return do()
}

// Pause stops the process and its children until Resume.
func (p *Process) Pause() { p.signal(unix.SIGSTOP) }

// Resume lets a paused process go on.
func (p *Process) Resume() { p.signal(unix.SIGCONT) }

func (p *Process) signal(s unix.Signal) {
	if p.pid != 0 && !p.Ended() {
		_ = unix.Kill(-p.pid, s) // fails only if it has just ended
	}
}

// CPU returns the processor time used so far. It is exact while the process is
// paused, and may lag by a timer tick while it runs.
func (p *Process) CPU() (time.Duration, bool) {
	const schedulerClock = 2 // with the inverted pid, as clock_getcpuclockid(3) builds it
	var now unix.Timespec
	err := unix.ClockGettime(int32(^p.pid<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err == nil && p.pid != 0
}

// Runnable counts a Go program's threads that are on a core or queueing for one.
// Unlike processor time, this tells a process that waits from one on a busy machine.
func (p *Process) Runnable() (int, bool) {
	dir, err := os.Open("/proc/" + strconv.Itoa(p.pid) + "/task")
	if err != nil {
		return 0, false
	}
	threads, err := dir.Readdirnames(0) // oldest first
	if errors.Join(err, dir.Close()) != nil || len(threads) < 2 {
		return 0, false
	}
	runnable := 0
	// The second thread is the runtime's monitor, which often queues and does none of the work.
	for _, thread := range slices.Delete(threads, 1, 2) {
		stat, _ := os.ReadFile(dir.Name() + "/" + thread + "/stat") // a thread that has ended is not runnable
		state := stat[bytes.LastIndexByte(stat, ')')+1:]
		switch {
		case bytes.HasPrefix(state, []byte(" R")):
			runnable++
		case bytes.HasPrefix(state, []byte(" Z")):
			return 0, false
		}
	}
	return runnable, true
}

// PeakMemory is the largest resident size, in bytes, that a running process has had.
func (p *Process) PeakMemory() int64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/status") // empty once it has ended
	return statusField(status, "VmHWM") << 10
}

// statusField reads a number from /proc/PID/status, or 0.
func statusField(status []byte, name string) int64 {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.TrimSuffix(bytes.TrimSpace(line), []byte(" kB"))), 10, 64)
	return n
}
