package runner_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

func (o outcome) wantNote(text string) outcome {
	o.t.Helper()
	if !slices.ContainsFunc(o.Notes, func(note string) bool { return strings.Contains(note, text) }) {
		o.t.Errorf("want a note with %q, got %q", text, o.Notes)
	}
	return o
}

func TestAnIgnoredToolchainLineIsNoPass(t *testing.T) {
	base := simple(files{"go.mod": goMod + "\ntoolchain go1.24.1\n"})
	compare(t, base, files{"go.mod": goMod + "\ntoolchain go1.24.2\n"}).wantVote(verdict.Abstain, "changes the toolchain line of go.mod")
}

// offerToolchain puts a go1.99.0 on PATH, where the go command looks before it downloads one. It is ours under another name, with this GOROOT.
func offerToolchain(t *testing.T, goroot string) {
	t.Helper()
	dir := t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
unset GOTOOLCHAIN_INTERNAL_SWITCH_VERSION
export GOTOOLCHAIN=local
if [ "$1" = env ]; then echo '{"GOVERSION": "go1.99.0", "GOROOT": "%s"}'; else exec '%s/bin/go' "$@"; fi
`, goroot, build.Default.GOROOT)
	testbed.Check(t, os.WriteFile(filepath.Join(dir, "go1.99.0"), []byte(script), 0o755))
	t.Setenv("PATH", os.Getenv("PATH")+string(filepath.ListSeparator)+dir)
	t.Setenv("GOTOOLCHAIN", "path")
}

func TestReportNamesTheToolchainThatWasUsed(t *testing.T) {
	offerToolchain(t, build.Default.GOROOT)
	o := compare(t, simple(nil), files{"go.mod": goMod + "\ntoolchain go1.99.0\n", "m.go": library("m", 300)}).
		wantVote(verdict.Pass, "faster").wantNote("and the candidate with go1.99.0")
	if o.Machine.GoVersion != "go1.99.0" {
		t.Errorf("the report names %q", o.Machine.GoVersion)
	}
}

func TestAToolchainThatTheHooksDoNotFitGivesNoVerdict(t *testing.T) {
	goroot := t.TempDir()
	testbed.Check(t, files{"src/testing/benchmark.go": "package testing\n"}.Write(goroot))
	offerToolchain(t, goroot)
	compare(t, simple(nil), files{"go.mod": goMod + "\ntoolchain go1.99.0\n"}).wantVote(verdict.Abstain, "cannot measure with go1.99.0")
}

func TestFlagsReachEveryRun(t *testing.T) {
	const sized = `package m
		import ("flag"; "testing")
		var size = flag.Int("size", 0, "")
		func check(tb testing.TB) { if !testing.Short() || *size != 7 { tb.Fatal("a flag is missing") } }
		func TestFlags(t *testing.T) { check(t) }
		func BenchmarkWork(b *testing.B) { check(b); for b.Loop() { Work() } }`
	compare(t, simple(files{
		".patchbench.yaml": "flags: [-size=7, -sise=7]\nenv: {GOFLAGS: -short -count=3}\n", "m_test.go": sized,
		"plain/p.go": callsLibrary("plain", "example.com/m"), "plain/p_test.go": tests("plain", benchmark("Plain", loop)),
	}), files{"m.go": library("m", 300)}).
		wantTimes(verdicts{"Work": verdict.Better, "Plain": verdict.Better}).wantCheck(report.Unit, verdict.Pass, "Tests pass in 2").
		wantNote("GOFLAGS: -count=3").wantNote("defines the flag -sise")
}

func TestModuleInAFolderWithAnUnderscore(t *testing.T) {
	compare(t, files{
		"go.mod": goMod, "m.go": library("m", 1000),
		"_benchmark/go/go.mod": "module bench\n\ngo 1.24\n\nrequire example.com/m v0.0.0\n\nreplace example.com/m => ../..\n",
		"_benchmark/go/b.go":   callsLibrary("bench", "example.com/m"), "_benchmark/go/b_test.go": tests("bench", benchmark("Work", loop)),
		"_examples/go.mod": "module examples\n\ngo 1.999\n",
	}, files{"m.go": library("m", 3000)}).wantVote(verdict.Fail, "slower").wantCheck(report.Compile, verdict.Pass, "")
}

func TestSetUpRunsAToolInTheSandbox(t *testing.T) {
	// A new version each time, since the tests' module cache lasts.
	proxy, version := t.TempDir(), fmt.Sprintf("v1.0.%d", time.Now().UnixNano())
	const toolMod = "module example.com/gen\n\ngo 1.24\n"
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range (files{"go.mod": toolMod, "main.go": `package main; func main() { println("package m; const Generated = 1") }`}) {
		file, err := writer.Create("example.com/gen@" + version + "/" + name)
		testbed.Check(t, err)
		_, err = file.Write([]byte(content))
		testbed.Check(t, err)
	}
	testbed.Check(t, writer.Close())
	stem := "example.com/gen/@v/" + version
	testbed.Check(t, files{stem + ".zip": archive.String(), stem + ".mod": toolMod, stem + ".info": `{"Version": "` + version + `"}`, "alone/go.mod": toolMod}.Write(proxy))
	zipSum, err := dirhash.HashZip(filepath.Join(proxy, stem+".zip"), dirhash.Hash1)
	testbed.Check(t, err)
	modSum, err := dirhash.HashDir(filepath.Join(proxy, "alone"), "", dirhash.Hash1)
	testbed.Check(t, err)
	t.Setenv("GOPROXY", "file://"+proxy)

	request := newRequest(t, simple(files{
		"go.mod":           goMod + "\nrequire example.com/gen " + version + "\n\ntool example.com/gen\n",
		"go.sum":           fmt.Sprintf("example.com/gen %[1]s %[2]s\nexample.com/gen %[1]s/go.mod %[3]s\n", version, zipSum, modSum),
		"gen.go":           "package m\n\n//go:generate sh -c \"go tool gen 2> out && mv out generated.go || cat out\"\nconst _ = Generated\n",
		".patchbench.yaml": "setup: go generate ./...\n",
	}), files{"README.md": "b\n"})
	request.Sandbox = runtime.GOOS == "linux"
	run(t, request).wantVote(verdict.Pass, "same code")
}
