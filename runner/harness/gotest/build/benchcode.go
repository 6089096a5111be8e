package build

import (
	"crypto/sha256"
	"go/ast"
	"go/printer"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// BenchmarkCode is a top-level benchmark as the test files declare it.
type BenchmarkCode struct {
	// Name has the "Benchmark" prefix.
	Name string
	// Digest covers the function and all in the test files that it uses, with TestMain and init, less comments and spacing.
	Digest [sha256.Size]byte
}

// Benchmarks lists a package's benchmarks in the order in which go test runs them.
func (s *Source) Benchmarks(pkg *Package) []BenchmarkCode {
	index := s.declarationsIn(pkg.TestFiles)
	benchmarks := make([]BenchmarkCode, len(index.benchmarks))
	for i, name := range index.benchmarks {
		benchmarks[i] = BenchmarkCode{name, index.digest(name)}
	}
	return benchmarks
}

func (s *Source) declarationsIn(names []string) declarations {
	index := declarations{files: token.NewFileSet(), byName: map[string][]ast.Node{}, printed: map[string]string{}}
	for _, name := range names {
		if path.Ext(name) != ".go" {
			continue
		}
		for _, declaration := range s.parse(index.files, name).Decls {
			index.add(declaration)
			if function, ok := declaration.(*ast.FuncDecl); ok && isBenchmark(function) && !slices.Contains(index.benchmarks, function.Name.Name) {
				index.benchmarks = append(index.benchmarks, function.Name.Name)
			}
		}
	}
	return index
}

func isBenchmark(function *ast.FuncDecl) bool {
	rest, hasPrefix := strings.CutPrefix(function.Name.Name, "Benchmark")
	next, _ := utf8.DecodeRuneInString(rest)
	return hasPrefix && function.Recv == nil && !unicode.IsLower(next)
}

// declarations holds the top level of some files by name. A method goes under its type.
type declarations struct {
	files      *token.FileSet
	byName     map[string][]ast.Node
	printed    map[string]string
	benchmarks []string
}

func (d declarations) add(declaration ast.Decl) {
	declare := func(name *ast.Ident, node ast.Node) { d.byName[name.Name] = append(d.byName[name.Name], node) }
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		if declaration.Recv == nil || len(declaration.Recv.List) == 0 {
			declare(declaration.Name, declaration)
			break
		}
		for _, name := range identifiers(declaration.Recv.List[0].Type) {
			declare(name, declaration)
		}
	case *ast.GenDecl:
		for _, spec := range declaration.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				declare(spec.Name, spec)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					declare(name, spec)
				}
			}
		}
	}
}

// usedBy follows names without resolving scopes, so it may take in too much, never too little.
func (d declarations) usedBy(benchmark string) []string {
	used := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if used[name] || name == "_" || d.byName[name] == nil {
			return
		}
		used[name] = true
		for _, node := range d.byName[name] {
			for _, identifier := range identifiers(node) {
				visit(identifier.Name)
			}
		}
	}
	for _, root := range []string{benchmark, "TestMain", "init"} {
		visit(root)
	}
	return slices.Sorted(maps.Keys(used))
}

func (d declarations) digest(benchmark string) [sha256.Size]byte {
	hash := sha256.New()
	for _, name := range d.usedBy(benchmark) {
		hash.Write([]byte(d.print(name)))
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

func (d declarations) print(name string) string {
	if _, known := d.printed[name]; !known {
		var code strings.Builder
		for _, node := range d.byName[name] {
			_ = printer.Fprint(&code, d.files, node) // a builder takes anything
		}
		d.printed[name] = strings.Join(strings.Fields(code.String()), " ")
	}
	return d.printed[name]
}

func identifiers(root ast.Node) []*ast.Ident {
	var found []*ast.Ident
	for node := range ast.Preorder(root) {
		if identifier, ok := node.(*ast.Ident); ok {
			found = append(found, identifier)
		}
	}
	return found
}
