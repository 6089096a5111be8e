package build

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/runner/checkout"
)

// Role is the part that a file plays in a benchmark.
type Role int

// The roles. Of a file with several, the last in this order holds, since to take code for a test would hide a slowdown.
const (
	// Other is a file that nothing is built from. It counts as code.
	Other Role = iota
	// Test is benchmark code or its data, which is the same on both sides.
	Test
	// Either is in a package that only other packages' tests import. It may help them, or be what they measure.
	Either
	// Code is what is measured.
	Code
)

// Roles tells tests from code by what is built from a file, and only then by its name.
type Roles struct {
	built map[string]Role
	links [2]checkout.Links
}

// NewRoles reads the base and the candidate.
func NewRoles(base, candidate *Source) *Roles {
	r := &Roles{map[string]Role{}, [2]checkout.Links{base.Links(), candidate.Links()}}
	for _, s := range []*Source{base, candidate} {
		for name, role := range s.roles() {
			r.built[name] = max(r.built[name], role)
		}
	}
	return r
}

// Of returns the role of a file, under whichever of its names it is used.
func (r *Roles) Of(name string) (role Role) {
	for _, alias := range slices.Concat(r.links[0].Aliases(name), r.links[1].Aliases(name)) {
		role = max(role, r.built[alias])
		// A link from testdata to a whole directory does not make tests of all that is there.
		if checkout.IsTestFile(alias) && (alias == name || !r.isBehindLinkedParent(alias, name)) {
			role = max(role, Test)
		}
	}
	return role
}

// isBehindLinkedParent reports whether an alias comes from a link to a directory that holds the link itself.
func (r *Roles) isBehindLinkedParent(alias, name string) bool {
	for _, links := range r.links {
		for link, target := range links {
			if checkout.IsUnder(alias, link) && checkout.IsUnder(link, target) && checkout.IsUnder(name, target) {
				return true
			}
		}
	}
	return false
}

// roles covers the files that the tree's packages and tests are built from.
func (s *Source) roles() map[string]Role {
	roles := map[string]Role{}
	mark := func(role Role, lists ...[]string) {
		for _, name := range slices.Concat(lists...) {
			roles[name] = max(roles[name], role)
		}
	}
	importers, testedFrom := map[string][]*Package{}, map[string]bool{}
	for _, pkg := range s.Packages {
		for _, imported := range pkg.imports {
			importers[imported] = append(importers[imported], pkg)
		}
		for _, imported := range pkg.testImports {
			testedFrom[imported] = testedFrom[imported] || imported != pkg.ImportPath
		}
	}
	known := map[*Package]Role{}
	var roleOf func(pkg *Package) Role
	roleOf = func(pkg *Package) Role {
		if role, ok := known[pkg]; ok {
			return role
		}
		known[pkg] = Code
		users := importers[pkg.ImportPath]
		onlyForTests := (testedFrom[pkg.ImportPath] || len(users) > 0) && !slices.ContainsFunc(users, func(user *Package) bool { return roleOf(user) != Test })
		switch {
		case !onlyForTests:
		case s.isNamedAsHelper(pkg) && strings.Contains("/"+pkg.ImportPath+"/", "/internal/") && len(s.Benchmarks(pkg)) == 0:
			known[pkg] = Test
		case s.isNamedAsHelper(pkg) || len(s.Benchmarks(pkg)) == 0:
			known[pkg] = Either
		}
		return known[pkg]
	}
	for _, pkg := range s.Packages {
		mark(Test, pkg.TestFiles, pkg.testEmbeds)
		role := roleOf(pkg)
		mark(role, pkg.files)
		if role != Test { // it may import what no pattern finds, as under testdata
			mark(Code, pkg.importedFiles...)
		}
	}
	// What is left is in packages that no pattern finds, and only tests import.
	for _, pkg := range s.Packages {
		for _, files := range pkg.inputs {
			if len(files) > 0 && roles[files[0]] == Other && !checkout.InTestdata(files[0]) && !strings.Contains("/"+files[0], "/vendor/") {
				mark(Either, files)
			}
		}
	}
	return roles
}

var helperName = regexp.MustCompile(`^((test|testing|bench|benchmark)_?(s|utils?|helpers?|support|data|fixtures?|tools?|kit|lib|env|bed)?|fixtures?|mocks?|fakes?)$`)

// isNamedAsHelper also knows the convention of httptest: another package's name, and then "test".
func (s *Source) isNamedAsHelper(pkg *Package) bool {
	name := path.Base(pkg.ImportPath)
	helped, hasSuffix := strings.CutSuffix(name, "test")
	return helperName.MatchString(name) || hasSuffix && slices.ContainsFunc(s.Sorted(), func(other *Package) bool { return other.name == helped })
}

// IsBuiltFrom reports whether any of these files goes into the package's test binary.
func (p *Package) IsBuiltFrom(names map[string]bool) bool {
	return slices.ContainsFunc(p.inputs, func(files []string) bool {
		return slices.ContainsFunc(files, func(name string) bool { return names[name] })
	})
}
