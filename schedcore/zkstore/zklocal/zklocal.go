// Package zklocal runs a throwaway ZooKeeper on loopback, for tests and
// measurements. It uses Debian's zookeeper package, or the jars listed in
// ZOOKEEPER_CLASSPATH.
package zklocal

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"
)

//go:embed start.sh
var startScript string

// A Server is a running ZooKeeper.
type Server struct {
	// Address is its host and port.
	Address string

	dir    string
	kill   context.CancelFunc
	exited chan struct{}
}

// Start returns once the server accepts connections, or fails when ctx ends first.
func Start(ctx context.Context) (*Server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "zklocal-")
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	s := &Server{Address: address.String(), dir: dir, kill: kill, exited: make(chan struct{})}
	var output bytes.Buffer
	var exit error
	go func() {
		defer close(s.exited)
		cmd := exec.CommandContext(life, "sh", "-c", startScript, "start.sh", strconv.Itoa(address.Port), dir)
		cmd.Stdout, cmd.Stderr = &output, &output
		exit = cmd.Run()
	}()
	if err := s.await(ctx); err != nil {
		err = errors.Join(err, s.Stop())
		return nil, fmt.Errorf("starting ZooKeeper: %w: %s", errors.Join(err, exit), bytes.TrimSpace(output.Bytes()))
	}
	return s, nil
}

func (s *Server) await(ctx context.Context) error {
	for {
		if conn, err := net.Dial("tcp", s.Address); err == nil {
			return conn.Close()
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() error {
	s.kill()
	<-s.exited
	return os.RemoveAll(s.dir)
}

func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}
