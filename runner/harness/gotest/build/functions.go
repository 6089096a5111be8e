package build

import (
	"go/ast"
	"go/printer"
	"go/token"
	"path"
	"slices"
	"strings"
)

// Function is one with a body, outside the tests.
type Function struct {
	// Name is such as "Parse" or "Reader.Next".
	Name, File  string
	First, Last int
	code        string
}

// ChangedFunctions lists those of a package's changed files that its old version, if it has one, lacks or has otherwise.
// Comments, spacing and the file that one stands in do not count.
func ChangedFunctions(base, candidate *Source, old, pkg *Package, changed []string) []Function {
	was := map[[2]string]bool{}
	if old != nil {
		for _, f := range base.functionsIn(old.files) {
			was[[2]string{f.Name, f.code}] = true
		}
	}
	files := slices.DeleteFunc(slices.Clone(pkg.files), func(name string) bool { return !slices.Contains(changed, name) })
	return slices.DeleteFunc(candidate.functionsIn(files), func(f Function) bool { return was[[2]string{f.Name, f.code}] })
}

func (s *Source) functionsIn(names []string) (functions []Function) {
	files := token.NewFileSet()
	for _, name := range names {
		if path.Ext(name) != ".go" {
			continue
		}
		for _, declaration := range s.parse(files, name).Decls {
			d, isFunction := declaration.(*ast.FuncDecl)
			if !isFunction || d.Body == nil || len(d.Body.List) == 0 {
				continue
			}
			var code strings.Builder
			d.Doc = nil
			_ = printer.Fprint(&code, files, d) // a builder takes anything
			line := func(at token.Pos) int { return files.PositionFor(at, false).Line }
			f := Function{d.Name.Name, name, line(d.Pos()), line(d.End()), strings.Join(strings.Fields(code.String()), "")}
			if d.Recv != nil && len(d.Recv.List) > 0 {
				if names := identifiers(d.Recv.List[0].Type); len(names) > 0 { // it may not compile
					f.Name = names[0].Name + "." + f.Name
				}
			}
			functions = append(functions, f)
		}
	}
	return functions
}
