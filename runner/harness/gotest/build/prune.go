package build

import (
	"bytes"
	"cmp"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxPrunings bounds the compilations. Each finds the users of what the last one cut.
const maxPrunings = 20

// Prune is for a mixed tree, where a package's tests were written for other code. If they do not
// build, it cuts out the declarations that are at fault, so that one of them does not take all benchmarks with it.
// It leaves alone a package whose benchmarks may need any of its tests.
func (s *Source) Prune(ctx context.Context, pkg *Package) error {
	if err := s.compile(ctx, []*Package{pkg}); err != nil || pkg.Errors == "" || pkg.Pruned != nil || s.runsItself(pkg) {
		return err
	}
	pkg.Pruned = map[string]string{}
	index, before := s.declarationsIn(pkg.TestFiles), s.Benchmarks(pkg)
	causes := map[string]string{}
	for range maxPrunings {
		if cut, err := s.cutFaults(pkg, causes); err != nil || !cut {
			return err
		}
		after := s.Benchmarks(pkg)
		for _, b := range before {
			if pkg.Pruned[b.Name] == "" && !slices.Contains(after, b) {
				// A benchmark that lost a method or a TestMain may still build, but is no longer the same.
				for _, name := range slices.Concat([]string{b.Name}, index.usedBy(b.Name)) {
					pkg.Pruned[b.Name] = cmp.Or(pkg.Pruned[b.Name], causes[name])
				}
				pkg.Pruned[b.Name] = cmp.Or(pkg.Pruned[b.Name], "it needs code that does not build")
			}
		}
		if len(pkg.Pruned) == len(before) {
			return nil
		}
		pkg.compiled = false
		if err := s.compile(ctx, []*Package{pkg}, "-gcflags=-e"); err != nil || pkg.Errors == "" { // all errors, and not the first ten
			return err
		}
	}
	return nil
}

var testFileError = regexp.MustCompile(`(?m)^(?:\S.*[/\\])?([^\s/\\]+_test\.go):(\d+):(\d+): (.*)$`)

// fault is a message of the compiler about a place in a file.
type fault struct {
	pos     token.Pos
	message string
}

// cutFaults edits the test files that the package's Errors name, and adds to causes why each name was cut.
func (s *Source) cutFaults(pkg *Package, causes map[string]string) (cut bool, err error) {
	messages := testFileError.FindAllStringSubmatch(pkg.Errors, -1)
	for _, name := range pkg.TestFiles {
		content, _ := s.ReadFile(name) // what cannot be read does not parse
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, name, content, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		var faults []fault
		lines := files.File(file.FileStart)
		for _, m := range messages {
			line, _ := strconv.Atoi(m[2]) // they are digits
			column, _ := strconv.Atoi(m[3])
			if m[1] == path.Base(name) && line >= 1 && line <= lines.LineCount() {
				faults = append(faults, fault{lines.LineStart(line) + token.Pos(column-1), m[4]})
			}
		}
		if edits := cuts(file, content, faults, causes); len(edits) > 0 {
			if err := s.Overwrite(name, applyEdits(content, edits)); err != nil {
				return false, err
			}
			cut = true
		}
	}
	return cut, nil
}

// cuts remove each declaration that has a fault, and keep the others on their lines.
func cuts(file *ast.File, content []byte, faults []fault, causes map[string]string) (edits []edit) {
	for _, p := range partsOf(file) {
		i := slices.IndexFunc(faults, func(f fault) bool { return p.start <= f.pos && f.pos < p.end })
		if i < 0 {
			continue
		}
		message, start, end := faults[i].message, int(p.start-file.FileStart), int(p.end-file.FileStart)
		if spec := p.imports; spec != nil && strings.HasSuffix(message, "and not used") { // its init still runs
			edits = append(edits, edit{int(spec.Pos() - file.FileStart), int(spec.Path.Pos() - file.FileStart), "_ "})
			continue
		}
		for _, name := range p.names {
			causes[name] = cmp.Or(causes[name], causes[strings.TrimPrefix(message, "undefined: ")], message)
		}
		if rest := bytes.TrimLeft(content[end:], " \t"); bytes.HasPrefix(rest, []byte(";")) {
			end = len(content) - len(rest) + 1
		}
		edits = append(edits, edit{start, end, strings.Repeat("\n", bytes.Count(content[start:end], []byte("\n")))})
	}
	return edits
}

// part is a piece of a file that can be cut by itself, with the comment before it.
type part struct {
	start, end token.Pos
	names      []string
	imports    *ast.ImportSpec
}

func partsOf(file *ast.File) (parts []part) {
	add := func(node ast.Node, doc *ast.CommentGroup, declaration ast.Decl) {
		p := part{start: node.Pos(), end: node.End()}
		if doc != nil {
			p.start = doc.Pos()
		}
		index := declarations{byName: map[string][]ast.Node{}}
		index.add(declaration)
		for name := range index.byName {
			p.names = append(p.names, name)
		}
		if group, ok := declaration.(*ast.GenDecl); ok && len(group.Specs) == 1 {
			p.imports, _ = group.Specs[0].(*ast.ImportSpec)
		}
		parts = append(parts, p)
	}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			add(d, d.Doc, d)
		case *ast.GenDecl:
			if !d.Lparen.IsValid() || d.Tok == token.CONST { // a constant's value may depend on its place
				add(d, d.Doc, d)
				break
			}
			for _, spec := range d.Specs {
				var doc *ast.CommentGroup
				if value, ok := spec.(*ast.ValueSpec); ok {
					doc = value.Doc // it may be a go:embed line
				}
				add(spec, doc, &ast.GenDecl{Specs: []ast.Spec{spec}})
			}
		}
	}
	return parts
}
