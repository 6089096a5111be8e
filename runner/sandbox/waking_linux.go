package sandbox

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// The runtime's poller can wake a goroutine milliseconds late when the cores
// are busy. What has to be on time waits in a system call of its own.

// Sleep waits for d, to a fraction of a millisecond.
func Sleep(d time.Duration) {
	for until := time.Now().Add(d); d > 0; d = time.Until(until) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) // a signal cuts it short
	}
}

// promptly returns a reader that wakes as soon as the pipe is written to.
func promptly(pipe *os.File) io.Reader { return promptReader{pipe} }

type promptReader struct{ pipe *os.File }

func (r promptReader) Read(p []byte) (int, error) {
	// Closing the pipe has to wait for this. After so long a silence, a late wake hardly counts.
	const longestWait = time.Second
	if raw, err := r.pipe.SyscallConn(); err == nil {
		until := time.Now().Add(longestWait)
		_ = raw.Control(func(fd uintptr) { // if it is closed, the read says so
			for err = unix.EINTR; errors.Is(err, unix.EINTR); {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(time.Until(until).Milliseconds(), 0)))
			}
		})
	}
	return r.pipe.Read(p)
}
