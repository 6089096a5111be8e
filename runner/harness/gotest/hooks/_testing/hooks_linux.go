package testing

import (
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

// hookMonitor is the runtime's monitor thread, or 0. It does none of the work,
// but after each wait it polls so often as to add up to a fifth to a short run.
var hookMonitor int

// hookCalmMonitor keeps the monitor from taking the core from other threads. It is the first that the runtime starts.
func hookCalmMonitor() {
	dir, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer dir.Close()
	if threads, _ := dir.Readdirnames(2); len(threads) == 2 {
		const batch = 3
		var priority int32
		hookMonitor, _ = strconv.Atoi(threads[1])
		syscall.RawSyscall(syscall.SYS_SCHED_SETSCHEDULER, uintptr(hookMonitor), batch, uintptr(unsafe.Pointer(&priority)))
	}
}

// hookCPU gives the processor time of the process less its monitor's, and that of this thread.
func hookCPU() (process, thread int64) {
	const processClock, threadClock, clockOfAThread = 2, 3, 6
	read := func(clock int) int64 {
		var now syscall.Timespec
		syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, uintptr(clock), uintptr(unsafe.Pointer(&now)), 0)
		return now.Nano()
	}
	if hookMonitor != 0 {
		process = -read(^hookMonitor<<3 | clockOfAThread)
	}
	return process + read(processClock), read(threadClock)
}

// hookMoveTo puts this thread on a core, and leaves it free to move on.
func hookMoveTo(core int) {
	var allowed, only [16]uint64
	if _, _, failed := syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(allowed), uintptr(unsafe.Pointer(&allowed))); failed != 0 || core >= 64*len(only) {
		return
	}
	only[core/64] = 1 << (core % 64)
	syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(only), uintptr(unsafe.Pointer(&only)))
	syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(allowed), uintptr(unsafe.Pointer(&allowed)))
}
