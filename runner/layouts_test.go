package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// callsLibrary is a package that does the work of the library at an import path.
func callsLibrary(pkg, importPath string) string {
	return "package " + pkg + "\n\nimport lib \"" + importPath + "\"\n\nfunc Work() { lib.Work() }\n"
}

func TestWorkspaceAndSecondModule(t *testing.T) {
	bench := tests("app", benchmark("Work", loop))
	o := compare(t, files{
		"go.work":    "go 1.24\n\nuse (\n\t./app\n\t./lib\n)\n",
		"lib/go.mod": "module example.com/lib\n\ngo 1.24\n", "lib/lib.go": library("lib", 1000),
		"app/go.mod": "module example.com/app\n\ngo 1.24\n", "app/app.go": callsLibrary("app", "example.com/lib"), "app/app_test.go": bench,
		"tools/extra/go.mod":  "module example.com/extra\n\ngo 1.24\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../../lib\n",
		"tools/extra/main.go": callsLibrary("app", "example.com/lib"), "tools/extra/app_test.go": bench,
	}, files{"lib/lib.go": library("lib", 3000)})
	o.wantTimes(verdicts{"example.com/app.Work": verdict.Worse, "example.com/extra.Work": verdict.Worse})
}

func TestBuildsWhatGoTestBuilds(t *testing.T) {
	base := files{
		"go.mod":             goMod + "\nrequire example.com/lib v1.0.0\n",
		"vendor/modules.txt": "# example.com/lib v1.0.0\n## explicit; go 1.24\nexample.com/lib\n", "vendor/example.com/lib/lib.go": library("lib", 1000),
		"m.go":           callsLibrary("m", "example.com/lib"),
		"c.go":           "package m\n\n// static int one(void) { return 1; }\nimport \"C\"\n\nvar One = int(C.one())\n",
		"testdata/input": "data", ".gitattributes": "testdata export-ignore\n",
		".patchbench.yaml": "tags: [slow]\nenv: {GREETING: hello}\nsetup: printf 'package m\\nconst Generated = 1' > generated.go\n",
		"x_test.go": `//go:build slow

			package m_test
			import ( _ "embed"; "os"; "path/filepath"; "runtime"; "testing"; "example.com/m" )
			//go:embed testdata/input
			var embedded string
			func BenchmarkWork(b *testing.B) {
				_, file, _, _ := runtime.Caller(0)
				byCaller, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "testdata", "input"))
				relative, _ := os.ReadFile("testdata/input")
				if got := embedded + string(byCaller) + string(relative) + os.Getenv("GREETING"); got != "datadatadatahello" || m.One != m.Generated { b.Fatal(got) }
				for b.Loop() { m.Work() }
			}`,
	}
	request := newRequest(t, base, files{"vendor/example.com/lib/lib.go": library("lib", 3000)})
	request.Sandbox = runtime.GOOS == "linux"
	run(t, request).wantTimes(verdicts{"Work": verdict.Worse})
}

func TestSubmoduleAndReplacementOutsideTheRepository(t *testing.T) {
	inner := t.TempDir()
	testbed.Check(t, testbed.CreateRepo(t.Context(), inner, files{"lib.go": library("lib", 1000)}, files{"lib.go": library("lib", 3000)}))
	request := newRequest(t, simple(files{
		"go.mod": goMod + "\nrequire example.com/sibling v0.0.0\n\nreplace example.com/sibling => ../sibling\n",
		"m.go":   callsLibrary("m", "example.com/m/sub"), "s.go": "package m\n\nimport _ \"example.com/sibling\"\n",
	}), nil)
	testbed.Check(t, files{"go.mod": "module example.com/sibling\n", "s.go": "package sibling\n"}.Write(filepath.Join(request.Repo, "..", "sibling")))
	testbed.RepoAt(t, request.Repo).Git("-c", "protocol.file.allow=always", "submodule", "add", "--branch", testbed.BaseBranch, inner, "sub")
	testbed.RepoAt(t, request.Repo).Commit("Change files", nil)

	// The candidate is the working tree, in which the submodule has moved on.
	testbed.RepoAt(t, filepath.Join(request.Repo, "sub")).Git("checkout", testbed.HeadBranch)
	request.Base, request.Head = "HEAD", ""
	run(t, request).wantTimes(verdicts{"Work": verdict.Worse})
}

func TestServiceForEachSide(t *testing.T) {
	// The service answers with its side's own file.
	const server = `package main
		import ("net"; "os")
		func main() {
			l, _ := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT"))
			side, _ := os.ReadFile("side.txt")
			for { c, _ := l.Accept(); c.Write(side); c.Close() }
		}`
	asks := tests("m", benchmark("Work", `c, err := net.Dial("tcp", os.Getenv("ECHO"))
		if err != nil { b.Fatal(err) }
		answer := make([]byte, 1)
		c.Read(answer)
		if own, _ := os.ReadFile("side.txt"); own[0] != answer[0] { b.Fatal("reached the other side's service") }
		`+loop), `func TestEcho(t *testing.T) { if _, err := net.Dial("tcp", os.Getenv("ECHO")); err != nil { t.Fatal(err) } }`)
	program := filepath.Join(t.TempDir(), "server")
	testbed.Check(t, files{"main.go": server}.Write(filepath.Dir(program)))
	request := newRequest(t, simple(files{
		"m_test.go": asks, "side.txt": "b", "absent/a.go": library("a", 1), "absent/a_test.go": tests("a", benchmark("Absent", loop)),
		"server": buildProgram(t, program),
		".patchbench.yaml": `
setup: chmod +x server
services:
  - {name: Echo, packages: [.], run: exec ./server, env: {ECHO: "127.0.0.1:$PORT"}}
  - {name: Database, packages: [./absent], run: "echo not installed; exit 1"}
`}), files{"m.go": library("m", 200), "side.txt": "c"})
	request.Sandbox = runtime.GOOS == "linux"
	o := run(t, request).wantVote(verdict.Abstain, "affect them: Absent").wantTimes(verdicts{"Work": verdict.Better, "Absent": verdict.Skipped}).wantCheck(report.Unit, verdict.Pass, "Tests pass")
	if got := o.row("Absent", verdict.UnitTime).Reason; got != "Database did not start (exit status 1): not installed" {
		t.Errorf("the reason is %q", got)
	}
}

// buildProgram builds the main.go beside path, and returns the binary's content.
func buildProgram(t *testing.T, path string) string {
	t.Helper()
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", path, "main.go")
	build.Dir = filepath.Dir(path)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	content, err := os.ReadFile(path)
	testbed.Check(t, err)
	return string(content)
}
