package testing

import (
	"syscall"
	"unsafe"
)

func hookCPU() (process, thread int64) {
	const processClock, threadClock = 2, 3
	var now [2]syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, processClock, uintptr(unsafe.Pointer(&now[0])), 0)
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now[1])), 0)
	return now[0].Nano(), now[1].Nano()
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
