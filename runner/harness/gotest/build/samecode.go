package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/runner/sandbox"
)

// SameCode reports whether a top-level benchmark runs the same machine code on
// the same data in both programs. It links each with that benchmark alone, so
// that the linker drops all that it cannot reach, and compares what is left.
func SameCode(ctx context.Context, programs [2]*Program, benchmark string) (bool, error) {
	if collectorMayNotice(programs) {
		return false, nil
	}
	// What runs at start-up is part of every benchmark, so one look can settle them all.
	for _, root := range []string{"", benchmark} {
		var digests [2]string
		var group errgroup.Group
		for i, p := range programs {
			group.Go(func() (err error) {
				digests[i], err = p.digestOnce(ctx, root)
				return err
			})
		}
		if err := group.Wait(); err != nil || digests[0] == "" || digests[0] != digests[1] {
			return false, err
		}
	}
	return true, nil
}

// collectorMayNotice reports whether the programs differ much in size. Global variables, and
// the maps that they start with, give the collector work in any benchmark.
func collectorMayNotice(programs [2]*Program) bool {
	const mattersToCollector = 64 << 10
	a, b := programs[0].size, programs[1].size
	return max(a, b)-min(a, b) > mattersToCollector
}

// digestOnce keeps its answers, but not its errors, which may be one caller's cancellation.
func (p *Program) digestOnce(ctx context.Context, benchmark string) (string, error) {
	once, _ := p.digests.LoadOrStore(benchmark, sync.OnceValues(func() (string, error) { return p.digestOf(ctx, benchmark) }))
	digest, err := once.(func() (string, error))()
	if err != nil {
		p.digests.Delete(benchmark)
	}
	return digest, err
}

// digestOf is empty if there is no telling, as with a build mode that our own compile does not follow.
func (p *Program) digestOf(ctx context.Context, benchmark string) (string, error) {
	importcfg := p.link[slices.Index(p.link, "-importcfg")+1]
	testMain, errMain := os.ReadFile(filepath.Join(filepath.Dir(importcfg), "_testmain.go"))
	packages, errPackages := os.ReadFile(importcfg)
	if errMain != nil || errPackages != nil || benchmark != "" && !bytes.Contains(testMain, []byte(`{"`+benchmark+`", `)) {
		return "", nil
	}
	dir, err := os.MkdirTemp(p.dir, "alone-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }() // what is left goes with the scratch directory
	in := func(name string) string { return filepath.Join(dir, name) }
	err = errors.Join(
		os.WriteFile(in("main.go"), []byte(importInOrder(keepOnly(string(testMain), benchmark), string(packages))), 0o644),
		os.WriteFile(in("importcfg"), linkerOnlyLine.ReplaceAll(packages, nil), 0o644),
		p.Plain.Box.Adopt(dir))
	if err != nil {
		return "", err
	}

	compiler := filepath.Join(filepath.Dir(p.link[0]), "compile")
	_, err = p.runTool(ctx, sandbox.Core{}, []string{compiler, "-o", in("main.a"), "-p", "main", "-importcfg", in("importcfg"), "-pack", in("main.go")})
	if err == nil {
		link := p.linkArgs(in("program"), "-buildid=alike")
		link[len(link)-1] = in("main.a")
		_, err = p.runTool(ctx, sandbox.Core{}, link)
	}
	if sandbox.IsFailure(err) {
		return "", nil
	}
	return digestLoaded(in("program")), err
}

var (
	linkerOnlyLine = regexp.MustCompile(`(?m)^modinfo .*$`)
	packageLine    = regexp.MustCompile(`(?m)^packagefile ([^=]+)=`)
	// tableEntry is a test, benchmark, fuzz target or example in the main package that go test writes.
	tableEntry = regexp.MustCompile(`(?m)^\t\{"([^"]+)", _x?test\..*$`)
)

// keepOnly takes every test but one benchmark out of a test's main package.
func keepOnly(testMain, benchmark string) string {
	testMain = tableEntry.ReplaceAllStringFunc(testMain, func(entry string) string {
		if tableEntry.FindStringSubmatch(entry)[1] == benchmark {
			return entry
		}
		return ""
	})
	for _, alias := range []string{"_test", "_xtest"} {
		if !regexp.MustCompile(`[\s(]` + alias + `\.`).MatchString(testMain) {
			testMain = strings.Replace(testMain, "\t"+alias+` "`, "\t_ \"", 1)
		}
	}
	return testMain
}

// importInOrder makes a main package import all the others, the standard library
// first. The linker goes by the order of imports, so a patch's new one would move everything.
func importInOrder(testMain, importcfg string) string {
	var standard, others []string
	for _, m := range packageLine.FindAllStringSubmatch(importcfg, -1) {
		line := fmt.Sprintf("import _ %q\n", m[1])
		if first, _, _ := strings.Cut(m[1], "/"); strings.HasSuffix(m[1], ".test") {
			continue // the main package itself
		} else if strings.Contains(first, ".") {
			others = append(others, line)
		} else {
			standard = append(standard, line)
		}
	}
	slices.Sort(standard)
	slices.Sort(others)
	return strings.Replace(testMain, "\npackage main\n", "\npackage main\n"+strings.Join(slices.Concat(standard, others), ""), 1)
}
