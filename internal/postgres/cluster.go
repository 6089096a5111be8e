// Package postgres runs a private Postgres cluster from the installed programs.
//
// The cluster listens only on a Unix socket inside its own directory, so the
// directory's permissions are its access control. [Start] creates it if need
// be and keeps it running until [Cluster.Stop] or the end of this process.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
)

const (
	superuser  = "patchbench"
	socketName = ".s.PGSQL.5432"
	// maxSocketPath is below the limit of every supported system.
	maxSocketPath = 100
	startTimeout  = 2 * time.Minute
)

// ErrInUse means that another process runs the cluster.
var ErrInUse = errors.New("another patchbench is using this data directory")

// A Cluster is a private Postgres.
type Cluster struct {
	dir       string
	socketDir string // dir, or a short link to it
	programs  string
	account   *account
	lock      *flock.Flock
	stop      func()
}

// Start runs the cluster kept in dir and returns once it takes connections.
// If Postgres dies it is started again.
func Start(ctx context.Context, dir string, log *slog.Logger) (_ *Cluster, err error) {
	c, err := Attach(dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	if err := os.MkdirAll(filepath.Dir(c.dir), 0o700); err != nil {
		return nil, err
	}
	c.lock = flock.New(c.dir + ".lock")
	if locked, err := c.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: %w", filepath.Dir(c.dir), ErrInUse)
	}
	if c.account, err = serverAccount(); err != nil {
		return nil, err
	}
	version, err := os.ReadFile(filepath.Join(c.dir, "PG_VERSION"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if c.programs, err = findPrograms("initdb", strings.TrimSpace(string(version))); err != nil {
		return nil, err
	}
	if len(version) == 0 {
		if err := c.create(ctx); err != nil {
			return nil, err
		}
	}

	supervised, cancel := context.WithCancel(context.WithoutCancel(ctx))
	exits, stopped := make(chan error, 1), make(chan struct{})
	c.stop = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		c.supervise(supervised, log, exits)
	}()
	return c, c.awaitReady(ctx, exits)
}

// Attach describes the cluster in dir without starting it, for use while another process runs it.
func Attach(dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, socketDir: dir}
	// Clients read a comma as a list of hosts.
	if len(filepath.Join(dir, socketName)) > maxSocketPath || strings.Contains(dir, ",") {
		short, err := os.MkdirTemp("/tmp", "patchbench-pg-")
		if err != nil {
			return nil, err
		}
		c.socketDir = filepath.Join(short, "pg")
		return c, os.Symlink(dir, c.socketDir)
	}
	return c, nil
}

// URL connects to the cluster's database as its superuser.
func (c *Cluster) URL() string {
	host := strings.ReplaceAll(url.QueryEscape(c.socketDir), "+", "%20")
	return "postgres://" + superuser + "@/postgres?port=5432&sslmode=disable&host=" + host
}

// Stop shuts down what [Start] started and waits for it to end.
func (c *Cluster) Stop() {
	if c.stop != nil {
		c.stop()
	}
	if c.socketDir != c.dir {
		_ = os.RemoveAll(filepath.Dir(c.socketDir)) // holds only the link
	}
	if c.lock != nil {
		_ = c.lock.Close() // the lock ends with the process anyway
	}
}

// create builds the cluster beside its place and renames it, so an interrupted start leaves no half cluster.
func (c *Cluster) create(ctx context.Context) error {
	draft := c.dir + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	if err := c.account.own(draft); err != nil {
		return err
	}
	cmd, release, err := c.account.command(ctx, filepath.Join(c.programs, "initdb"), draft,
		"--username", superuser, "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C")
	if err != nil {
		return err
	}
	defer release()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("creating the database in %s: %w\n%s", c.dir, err, out)
	}
	return os.Rename(draft, c.dir)
}

func (c *Cluster) supervise(ctx context.Context, log *slog.Logger, exits chan<- error) {
	// Postgres is told to stop when the thread that started it ends.
	runtime.LockOSThread()
	for {
		err := c.run(ctx)
		if ctx.Err() != nil {
			return
		}
		log.Warn("Postgres ended; starting it again", "error", err, "log", c.logPath())
		select {
		case exits <- err:
		default:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (c *Cluster) run(ctx context.Context) error {
	if err := c.clearPredecessor(); err != nil {
		return err
	}
	logFile, err := os.OpenFile(c.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()
	// The socket directory is relative to the cluster, which keeps its path short.
	cmd, release, err := c.account.command(ctx, filepath.Join(c.programs, "postgres"), c.dir,
		"-k", ".", "-p", "5432", "-c", "listen_addresses=", "-c", "shared_buffers=32MB", "-c", "log_checkpoints=off")
	if err != nil {
		return err
	}
	defer release()
	cmd.Stdout, cmd.Stderr = logFile, logFile
	return cmd.Run()
}

// clearPredecessor deals with what a killed owner left: a Postgres that still
// runs is asked to stop, and the lock files of a dead one are removed, since
// its process id may have passed to another program.
func (c *Cluster) clearPredecessor() error {
	pidFile := filepath.Join(c.dir, "postmaster.pid")
	for deadline := time.Now().Add(30 * time.Second); c.listening(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("an earlier Postgres does not stop")
		}
		content, _ := os.ReadFile(pidFile) // gone if it has just stopped
		line, _, _ := strings.Cut(string(content), "\n")
		if pid, err := strconv.Atoi(line); err == nil && pid > 1 {
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Signal(os.Interrupt)
			}
		}
	}
	return errors.Join(os.RemoveAll(pidFile), os.RemoveAll(filepath.Join(c.dir, socketName+".lock")))
}

func (c *Cluster) listening() bool {
	conn, err := net.DialTimeout("unix", filepath.Join(c.socketDir, socketName), time.Second)
	return err == nil && conn.Close() == nil
}

func (c *Cluster) awaitReady(ctx context.Context, exits <-chan error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// The first starts after a crash fail while the old backends wind down.
	for failedStarts := 0; ; {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for Postgres (see %s): %w", c.logPath(), ctx.Err())
		case err := <-exits:
			if failedStarts++; failedStarts == 10 {
				return fmt.Errorf("starting Postgres: %w\n%s", err, c.logTail())
			}
		case <-time.After(25 * time.Millisecond):
			if conn, err := pgx.Connect(ctx, c.URL()); err == nil {
				return conn.Close(ctx)
			}
		}
	}
}

func (c *Cluster) logPath() string { return c.dir + ".log" }

func (c *Cluster) logTail() []byte {
	content, _ := os.ReadFile(c.logPath()) // only adds detail to another error
	return content[max(0, len(content)-1000):]
}
