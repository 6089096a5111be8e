package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// line is the socket between a container's launcher and us. The two speak in turn.
type line struct {
	*net.UnixConn
	in  *gob.Decoder
	out *gob.Encoder
}

// newLine takes over one end of a socket pair.
func newLine(end *os.File) (*line, error) {
	defer closeAll(end)
	conn, err := net.FileConn(end)
	if err != nil {
		return nil, err
	}
	return &line{conn.(*net.UnixConn), gob.NewDecoder(conn), gob.NewEncoder(conn)}, nil
}

// handOver sends open files, or word that there are none.
func (l *line) handOver(files ...*os.File) error {
	var rights []byte
	for _, f := range files {
		rights = append(rights, unix.UnixRights(int(f.Fd()))...)
	}
	_, _, err := l.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

func (l *line) receiveFiles() (files []*os.File, err error) {
	const most = 3
	control := make([]byte, unix.CmsgSpace(4*most))
	_, length, _, _, err := l.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "received"))
	}
	return files, err
}

// pidFile names a process in a way that holds outside its namespace.
func pidFile(pid int) (*os.File, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, fmt.Errorf("the sandbox needs Linux 5.5 or later: pidfd_open: %w", err)
	}
	return os.NewFile(uintptr(fd), "pid"), nil
}

// pidOf gives the number by which we know the process of a pid file.
func pidOf(file *os.File) (int, error) {
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", file.Fd()))
	if pid := statusField(info, "Pid"); pid > 1 {
		return int(pid), nil
	}
	return 0, errors.Join(errors.New("a confined process has no number"), err)
}
