package build

import (
	"crypto/sha256"
	"go/ast"
	"go/printer"
	"go/token"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// BenchmarkCode is a top-level benchmark as the test files declare it.
type BenchmarkCode struct {
	// Name has the "Benchmark" prefix.
	Name string
	// Digest covers the function and all in the test files that it uses, less comments and spacing.
	Digest [sha256.Size]byte
	// OwnDigest leaves out TestMain and init, which all benchmarks share.
	OwnDigest [sha256.Size]byte
}

// Benchmarks lists a package's benchmarks in the order in which go test runs them.
func (s *Source) Benchmarks(pkg *Package) []BenchmarkCode {
	index := declarations{token.NewFileSet(), map[string][]ast.Node{}, map[string]string{}}
	var names []string
	for _, name := range pkg.TestFiles {
		for _, declaration := range s.parse(index.files, name).Decls {
			index.add(declaration)
			if function, ok := declaration.(*ast.FuncDecl); ok && isBenchmark(function) && !slices.Contains(names, function.Name.Name) {
				names = append(names, function.Name.Name)
			}
		}
	}
	benchmarks := make([]BenchmarkCode, len(names))
	for i, name := range names {
		benchmarks[i] = BenchmarkCode{name, index.digest(name, "TestMain", "init"), index.digest(name)}
	}
	return benchmarks
}

func isBenchmark(function *ast.FuncDecl) bool {
	rest, hasPrefix := strings.CutPrefix(function.Name.Name, "Benchmark")
	next, _ := utf8.DecodeRuneInString(rest)
	return hasPrefix && function.Recv == nil && !unicode.IsLower(next)
}

// declarations holds the top level of the test files by name. A method goes under its type.
type declarations struct {
	files   *token.FileSet
	byName  map[string][]ast.Node
	printed map[string]string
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

// digest follows names without resolving scopes, so it may take in too much, never too little.
func (d declarations) digest(roots ...string) [sha256.Size]byte {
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
	for _, root := range roots {
		visit(root)
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(used)) {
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
