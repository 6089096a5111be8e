//go:build linux

package testbed

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/patchbench/patchbench/internal/client"
	"github.com/patchbench/patchbench/internal/postgres"
	"github.com/patchbench/patchbench/internal/secret"
)

// A Deployment is the roles of docker-compose.yml as processes on loopback:
// Postgres, a server without a runner, and runners under the restricted role.
// It has one project, "tiny", whose repository is Repo.
type Deployment struct {
	Program     string
	Repo        Repo
	Server      *Process
	Admin       client.Client
	DatabaseURL string
	RunnerURL   string
	SecretKey   string

	t          T
	clusterDir string
}

// Deploy starts all but the runners. Flags go to the server.
func Deploy(t T, program string, flags ...string) *Deployment {
	t.Helper()
	d := &Deployment{Program: program, Repo: NewRepo(t), t: t, clusterDir: filepath.Join(t.TempDir(), "postgres"), SecretKey: secret.NewToken()}
	cluster, err := postgres.Start(t.Context(), d.clusterDir, slog.New(slog.DiscardHandler))
	Check(t, err)
	t.Cleanup(cluster.Stop)
	d.DatabaseURL, d.Admin.Token = cluster.URL(), secret.NewToken()
	d.RunnerURL = strings.TrimSpace(d.Must("runner-role", "--database-url", d.DatabaseURL, "--data", t.TempDir()))
	d.Server, d.Admin.URL = d.StartServer(flags...)
	d.Must("project", "add", "tiny", "--repo", d.Repo.Dir)
	return d
}

// StartServer adds a server with a data directory of its own, and returns its URL too.
func (d *Deployment) StartServer(flags ...string) (*Process, string) {
	d.t.Helper()
	env := []string{"PATCHBENCH_ADMIN_TOKEN=" + d.Admin.Token, "PATCHBENCH_SECRET_KEY=" + d.SecretKey, "PATCHBENCH_DATABASE_URL=" + d.DatabaseURL}
	return Serve(d.t, env, slices.Concat([]string{d.Program, "serve", "--no-runner", "--data", d.t.TempDir()}, flags)...)
}

// Serve runs a serve command on a free port, which it keeps when it is started again, and returns its URL too.
func Serve(t T, env []string, args ...string) (*Process, string) {
	t.Helper()
	server := StartProcess(t, slices.Concat(env, []string{"PATCHBENCH_LISTEN=127.0.0.1:0"}), args...)
	url := server.AwaitOutput(`patchbench is at (\S+)\n`)
	server.Env = append(server.Env, "PATCHBENCH_LISTEN="+strings.TrimPrefix(url, "http://"))
	AwaitHealth(t, url)
	return server, url
}

// AwaitHealth waits until the server at url and its database answer.
func AwaitHealth(t T, url string) {
	t.Helper()
	Eventually(t, "a healthy server", func() bool {
		response, err := http.Get(url + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// A Host stands for a runner's machine. Hosts share no temporary directory, and so no host-wide lock.
type Host struct {
	DataDir, TempDir string
	Env              []string
	// Launcher, if any, is a command line that the runner's is added to.
	Launcher []string
}

// NewHost makes the directories of a host.
func NewHost(t T) Host { return Host{DataDir: t.TempDir(), TempDir: t.TempDir()} }

// StartRunner adds a runner and waits until it takes work.
func (d *Deployment) StartRunner(host Host, flags ...string) *Process {
	d.t.Helper()
	args := []string{d.Program, "runner", "--database-url", d.RunnerURL, "--data", host.DataDir, "--log-format", "json"}
	runner := StartProcess(d.t, append([]string{"TMPDIR=" + host.TempDir}, host.Env...), slices.Concat(host.Launcher, args, flags)...)
	runner.AwaitOutput("runner ready")
	return runner
}

// ClientEnv points a client command at the server, as its administrator.
func ClientEnv(c client.Client) []string {
	return []string{"PATCHBENCH_SERVER=" + c.URL, "PATCHBENCH_TOKEN=" + c.Token}
}

// Run runs a patchbench command in dir as the administrator.
func (d *Deployment) Run(dir string, args ...string) Result {
	d.t.Helper()
	return RunCommand(d.t, dir, ClientEnv(d.Admin), append([]string{d.Program}, args...)...)
}

// Must runs a patchbench command that has to succeed, and returns its output.
func (d *Deployment) Must(args ...string) string {
	d.t.Helper()
	result := d.Run(d.Repo.Dir, args...)
	if result.Status != 0 {
		d.t.Fatalf("patchbench %s: %+v", args[0], result)
	}
	return result.Out
}

// KillPostgres is kill -9 of the deployment's Postgres, which then starts again by itself.
func (d *Deployment) KillPostgres() {
	d.t.Helper()
	AwaitHealth(d.t, d.Admin.URL) // so that the file names the running one
	content, err := os.ReadFile(filepath.Join(d.clusterDir, "postmaster.pid"))
	Check(d.t, err)
	line, _, _ := strings.Cut(string(content), "\n")
	pid, err := strconv.Atoi(line)
	Check(d.t, err)
	Check(d.t, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(d.t, "a new Postgres", func() bool {
		now, _ := os.ReadFile(filepath.Join(d.clusterDir, "postmaster.pid")) // absent for a moment
		return !strings.HasPrefix(string(now), line+"\n") && strings.Contains(string(now), "\nready")
	})
}
