package runner_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/sandbox"
)

const secretText = "the-secret-text"

// hostFile makes a file that any account could read, were it not for the sandbox.
func hostFile(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "patchbench-test-")
	testbed.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	testbed.Check(t, os.Chmod(dir, 0o755))
	testbed.Check(t, files{"secret": secretText}.Write(dir))
	return filepath.Join(dir, "secret")
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	testbed.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// The same test of what is in reach runs twice: it must find everything in the open, and nothing in the sandbox.
func TestSubmittedCodeIsConfined(t *testing.T) {
	t.Setenv("PATCHBENCH_TEST_SECRET", secretText)
	secret := hostFile(t)
	socket := listen(t, "unix", secret+".socket") // as the private database has
	testbed.Check(t, os.Chmod(socket, 0o777))
	probe := tests("p", fmt.Sprintf(`func TestReach(t *testing.T) {
		found := func(what string, err error) { if err == nil { t.Error("reached", what) } }
		_, err := os.ReadFile(%q); found("a host file", err)
		_, err = net.Dial("tcp", %q); found("the network", err)
		_, err = net.Dial("unix", %q); found("a socket", err)
		found("the other side", os.WriteFile("../../base/planted", nil, 0o600))
		if os.Getenv("PATCHBENCH_TEST_SECRET") != "" { found("the environment", nil) }
		if name, _ := os.ReadFile("/proc/%d/cmdline"); strings.Contains(string(name), "runner.test") { found("the runner", nil) }
		for _, cache := range []string{"go-build", "go-path"} {
			found(cache, os.WriteFile("../../../"+cache+"/planted", nil, 0o600))
			os.Remove("../../../" + cache + "/planted")
		}
	}`, secret, listen(t, "tcp", "127.0.0.1:0"), socket, os.Getpid()))
	request := newRequest(t, simple(nil), files{"p/p_test.go": probe})

	request.Sandbox = true
	run(t, request).wantCheck(report.Unit, verdict.Pass, "Tests pass in 1 package")

	request.Sandbox = false
	open := run(t, request)
	for _, what := range []string{"a host file", "the network", "a socket", "the other side", "the environment", "the runner", "go-build", "go-path"} {
		open.wantCheck(report.Unit, verdict.Fail, "reached "+what)
	}
}

func TestTheBuildIsConfined(t *testing.T) {
	secret := hostFile(t)
	request := newRequest(t, simple(nil), files{"c/c.go": fmt.Sprintf("package c\n\n// #include %q\nimport \"C\"\n", secret)})
	testbed.Check(t, os.Symlink(secret, filepath.Join(request.Repo, "link.go")))
	testbed.RepoAt(t, request.Repo).Git("add", "link.go")
	testbed.RepoAt(t, request.Repo).Git("commit", "--message", "Link")

	run(t, request).wantCheck(report.Compile, verdict.Fail, secretText)
	request.Sandbox = true
	o := run(t, request).wantCheck(report.Compile, verdict.Fail, "No such file")
	if strings.Contains(fmt.Sprint(o.Checks), secretText) {
		t.Error("the secret is in a log")
	}
}

func TestPassingALimitIsReportedAsSuch(t *testing.T) {
	request := newRequest(t, simple(nil), files{"hog/hog_test.go": tests("hog", benchmark("Hog", `
		var kept [][]byte
		for range 24 { kept = append(kept, []byte(strings.Repeat("x", 64<<20))) }
		time.Sleep(time.Minute)
		fmt.Print(len(kept))`))})
	request.Sandbox, request.Limits = true, sandbox.Limits{Memory: 1 << 30}
	run(t, request).wantTimes(verdicts{"Hog": verdict.Failed, "Work": verdict.Identical}).
		wantCheck(report.Bench, verdict.Fail, "passed the memory limit of 1024 MiB")
}
