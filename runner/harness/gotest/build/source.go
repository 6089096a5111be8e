package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// Source is a tree and the packages of all its modules.
type Source struct {
	*checkout.Tree
	// Packages is keyed by directory, which survives a module's renaming.
	Packages map[string]*Package
	// BrokenModules has the go command's complaint about each module that would not load, by directory.
	BrokenModules map[string]string

	toolchain *Toolchain
	// programs is the directory of all its test binaries, so that they can run in the same sandboxes.
	programs string
	// standardImports has the standard packages that anything in it is built from.
	standardImports map[string]bool
}

// Package is one package together with its tests.
type Package struct {
	ImportPath string
	// Dir is slash-separated, from the root of the tree.
	Dir string
	// TestFiles are the _test.go files that the build constraints select.
	TestFiles []string
	// RunsPrograms is whether any code outside the standard library imports os/exec, and IsProgram whether this is a main package.
	RunsPrograms, IsProgram bool
	// Errors is the compiler's output if the package or its tests do not build.
	// Program is its linked tests, if it has any that do. Both are known after Build.
	Errors  string
	Program *Program
	// Pruned gives, for each benchmark that [Source.Prune] has cut or altered, the compiler's reason.
	Pruned map[string]string

	name   string
	module *module
	// files are its own, less the tests'. importedFiles are those of the
	// packages that it needs and that are in the tree, but outside its module's pattern.
	files, testEmbeds    []string
	importedFiles        [][]string
	imports, testImports []string
	// inputs lists, package by package, the tree's files that go into the test binary.
	inputs   [][]string
	parts    []linked
	compiled bool
}

// linked is a package outside the standard library that goes into a test binary. Its files are those in the tree.
type linked struct {
	importPath  string
	files, deps []string
	usesC       bool
	// outside has the paths of its Go files, if it is not in the tree.
	outside []string
}

// partOf counts a package's test variants, and its external tests, as the package itself. The go command's flags do too.
func partOf(p *listed, files []string) linked {
	plain := func(importPath string) string {
		importPath, _, _ = strings.Cut(importPath, " [")
		return importPath
	}
	result := linked{importPath: plain(p.ImportPath), files: files, usesC: len(p.CgoFiles) > 0}
	if result.importPath == p.ForTest+"_test" {
		result.importPath = p.ForTest
	}
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		if files == nil {
			result.outside = append(result.outside, filepath.Join(p.Dir, name))
		}
	}
	for _, dep := range p.Deps {
		result.deps = append(result.deps, plain(dep))
	}
	return result
}

// listed is a package as go list prints it.
type listed struct {
	ImportPath, Name, Dir, ForTest  string
	Standard, DepOnly               bool
	Module                          *struct{ Dir string }
	GoFiles, CgoFiles, EmbedFiles   []string
	InvalidGoFiles                  []string
	TestGoFiles, XTestGoFiles       []string
	TestEmbedFiles, XTestEmbedFiles []string
	TestImports, XTestImports       []string
	Imports, Deps                   []string
	Error                           *struct{ Pos, Err string }
}

const listedFields = "ImportPath,Name,Dir,ForTest,Standard,DepOnly,Module,GoFiles,CgoFiles,EmbedFiles,InvalidGoFiles,TestGoFiles,XTestGoFiles," +
	"TestEmbedFiles,XTestEmbedFiles,TestImports,XTestImports,Imports,Deps,Error"

// Load lists a tree's packages, and downloads the modules that they need.
func (t *Toolchain) Load(ctx context.Context, tree *checkout.Tree) (*Source, error) {
	programs, err := os.MkdirTemp(t.using.Scratch, "programs-")
	if err == nil {
		err = t.using.Adopt(programs)
	}
	if err != nil {
		return nil, err
	}
	s := &Source{tree, map[string]*Package{}, map[string]string{}, t, programs, map[string]bool{}}
	for _, m := range findModules(tree) {
		in, whyNot, err := s.findInstallation(ctx, m)
		if err != nil {
			return nil, err
		}
		if m.installation = in; in == nil {
			s.BrokenModules[m.dir] = whyNot
			continue
		}
		all, log, err := s.list(ctx, t.downloading, m, "-modcacherw="+strconv.FormatBool(t.downloading.Confined), "-json="+listedFields, "./...")
		switch {
		case sandbox.IsFailure(err):
			s.BrokenModules[m.dir] = log
		case err != nil:
			return nil, err
		default:
			s.addModule(m, all)
		}
	}
	return s, nil
}

// list returns the named packages, their test variants and all that they import, by import path.
func (s *Source) list(ctx context.Context, box sandbox.Box, m *module, args ...string) (all map[string]*listed, log string, err error) {
	var out bytes.Buffer
	log, err = s.runGo(ctx, goCall{box, m, "list", append([]string{"-e", "-deps", "-test"}, args...), &out})
	if err != nil {
		return nil, log, err
	}
	all = map[string]*listed{}
	for decoder := json.NewDecoder(&out); decoder.More(); {
		p := new(listed)
		if err := decoder.Decode(p); err != nil {
			return nil, log, fmt.Errorf("reading go list: %w", err)
		}
		all[p.ImportPath] = p
	}
	return all, log, nil
}

func (s *Source) addModule(m *module, all map[string]*listed) {
	files := map[*listed][]string{}
	for _, p := range all {
		if p.Standard && p.ForTest == "" && p.Error == nil {
			s.standardImports[p.ImportPath] = true
		}
		if dir, inTree := s.relative(p.Dir); inTree {
			files[p] = under(dir, slices.Concat(p.GoFiles, p.CgoFiles, p.EmbedFiles, p.InvalidGoFiles))
		}
	}
	for _, p := range all {
		dir, inTree := s.relative(p.Dir)
		isTestMain := strings.HasSuffix(p.ImportPath, ".test") && all[strings.TrimSuffix(p.ImportPath, ".test")] != nil
		if !inTree || p.DepOnly || p.ForTest != "" || isTestMain || p.Module != nil && p.Module.Dir != s.Path(m.dir) {
			continue
		}
		pkg := &Package{ImportPath: p.ImportPath, Dir: dir, TestFiles: under(dir, slices.Concat(p.TestGoFiles, p.XTestGoFiles)), module: m}
		pkg.inputs, pkg.IsProgram = [][]string{pkg.TestFiles}, p.Name == "main"
		pkg.name, pkg.files, pkg.testEmbeds = p.Name, files[p], under(dir, slices.Concat(p.TestEmbedFiles, p.XTestEmbedFiles))
		pkg.imports, pkg.testImports = p.Imports, slices.Concat(p.TestImports, p.XTestImports)
		for _, dep := range p.Deps {
			if part := all[dep]; files[part] != nil && part.DepOnly {
				pkg.importedFiles = append(pkg.importedFiles, files[part])
			}
		}
		for _, part := range closure(all, p.ImportPath) {
			pkg.inputs = append(pkg.inputs, files[part])
			if !part.Standard && part.ImportPath != p.ImportPath+".test" {
				pkg.parts = append(pkg.parts, partOf(part, files[part]))
			}
			pkg.RunsPrograms = pkg.RunsPrograms || !part.Standard && slices.Contains(part.Imports, "os/exec")
			if part.Error != nil && !pkg.compiled { // a download's failure shows only now, while we are online
				pkg.Errors, pkg.compiled = errorsOf(all, p.ImportPath), true
			}
		}
		s.Packages[dir] = pkg
	}
}

// closure returns a package and all that its test binary is built from.
func closure(all map[string]*listed, importPath string) []*listed {
	var parts []*listed
	for _, root := range []*listed{all[importPath], all[importPath+".test"]} {
		if root == nil {
			continue
		}
		parts = append(parts, root)
		for _, dep := range root.Deps {
			if all[dep] != nil {
				parts = append(parts, all[dep])
			}
		}
	}
	return parts
}

func errorsOf(all map[string]*listed, importPath string) string {
	var messages []string
	for _, part := range closure(all, importPath) {
		if part.Error == nil {
			continue
		}
		message := strings.TrimSpace(part.Error.Err) + "\n"
		if part.Error.Pos != "" {
			message = part.Error.Pos + ": " + message
		}
		if !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
	}
	return strings.Join(messages, "")
}

func (s *Source) relative(dir string) (name string, inTree bool) {
	name, err := filepath.Rel(s.Dir, dir)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

func under(dir string, names []string) []string {
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return names
}

// Sorted returns the packages in order of directory.
func (s *Source) Sorted() []*Package {
	packages := make([]*Package, 0, len(s.Packages))
	for _, dir := range slices.Sorted(maps.Keys(s.Packages)) {
		packages = append(packages, s.Packages[dir])
	}
	return packages
}

// RunBox returns the surroundings in which the tree's own code runs: it may
// write to its tree, as under go test, and to no cache.
func (s *Source) RunBox() sandbox.Box {
	box := s.toolchain.using
	box.Writable = []string{s.Dir}
	return box
}
