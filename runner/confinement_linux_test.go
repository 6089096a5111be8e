package runner_test

import (
	"bytes"
	"fmt"
	"io/fs"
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

// The C preprocessor is as near as a patch comes to running in the build.
func TestTheBuildSeesNeitherTheOtherSideNorTheEnvironment(t *testing.T) {
	t.Setenv("CGO_CFLAGS", "-O2 -DFROM_THE_ENVIRONMENT")
	request := newRequest(t, simple(nil), nil)
	cgo := func(pkg, code string) string { return "package " + pkg + "\n\n/*\n" + code + "\n*/\nimport \"C\"\n" }
	testbed.RepoAt(t, request.Repo).Commit("Probe", files{
		"side/c.go": cgo("side", fmt.Sprintf("#if __has_include(%q)\n#error reached the other side\n#endif", filepath.Join(request.CacheDir, "work", "base", "go.mod"))),
		"env/c.go":  cgo("env", "#ifdef FROM_THE_ENVIRONMENT\n#error reached the environment\n#endif"),
	})
	run(t, request).wantCheck(report.Compile, verdict.Fail, "reached the other side").wantCheck(report.Compile, verdict.Fail, "reached the environment")
	request.Sandbox = true
	run(t, request).wantCheck(report.Compile, verdict.Pass, "")
}

func TestTheSetUpCommandIsConfined(t *testing.T) {
	t.Setenv("PATCHBENCH_TEST_SECRET", secretText)
	probe := fmt.Sprintf(`found() { echo "reached $1"; status=1; }
		cat %q && found "a host file"
		bash -c 'exec 3<>/dev/tcp/%s' && found "the network"
		[ -n "$PATCHBENCH_TEST_SECRET" ] && found "the environment"
		touch ../base/planted && found "the other side"
		for cache in go-build go-path; do touch ../../$cache/planted && rm ../../$cache/planted && found $cache; done
		exit ${status:-0}`, hostFile(t), strings.Replace(listen(t, "tcp", "127.0.0.1:0"), ":", "/", 1))
	request := newRequest(t, simple(files{".patchbench.yaml": "setup: sh setup.sh\n", "setup.sh": ""}), files{"setup.sh": probe})
	request.Sandbox, request.Budget = true, 1
	run(t, request).wantCheck(report.Compile, verdict.Pass, "")

	request.Sandbox = false
	open := run(t, request)
	for _, what := range []string{"a host file", "the network", "the other side", "the environment", "go-build", "go-path"} {
		open.wantCheck(report.Compile, verdict.Fail, "reached "+what)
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

func TestANewProjectStartsFromTheSharedStandardLibrary(t *testing.T) {
	request := newRequest(t, simple(nil), files{"m.go": library("m", 1001, "\nconst Private = \""+secretText+"\"\n")})
	request.Sandbox, request.Budget, request.CacheDir = true, 1, t.TempDir()
	run(t, request).wantCheck(report.Compile, verdict.Pass, "")

	shared, secrets := os.DirFS(filepath.Join(request.SharedCacheDir, "go-build")), 0
	entries, err := fs.Glob(shared, "*/*-d")
	testbed.Check(t, err)
	for _, name := range entries {
		content, _ := fs.ReadFile(shared, name)
		secrets += bytes.Count(content, []byte(secretText))
		original, _ := fs.Stat(shared, name)
		if own, err := os.Stat(filepath.Join(request.CacheDir, "go-build", name)); err != nil || os.SameFile(own, original) {
			t.Fatalf("the project has no copy of its own of %s: %v", name, err)
		}
	}
	if len(entries) < 100 || secrets > 0 {
		t.Errorf("the shared cache has %d entries, and the project's code %d times", len(entries), secrets)
	}
}
