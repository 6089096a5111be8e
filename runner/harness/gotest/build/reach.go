package build

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/runner/checkout"
)

// Reach says which packages the differences between two trees can affect.
//
// A changed file, under any name that links give it, affects the packages that are built from it.
// Any package may also read it while it runs, so it affects all of them, unless it is Go source
// or plainly documentation. Those affect only code that seems to name them.
type Reach struct {
	// ChangesPrograms is set if a main package, C or assembly differs, which other code could run as a process.
	ChangesPrograms bool

	a, b    *Source
	changed map[string]bool
	// data is set if some changed file could be anyone's data, and foreignCode
	// if one is C or assembly, which any such file may include.
	data, foreignCode bool
	// needles are the path elements by which code would find a changed file.
	needles map[string]bool
	// mentions caches, by Go file, whether it holds a needle.
	mentions map[string]bool
}

// NewReach compares two trees. A Reach serves one goroutine.
func NewReach(a, b *Source) *Reach {
	r := &Reach{a: a, b: b, changed: map[string]bool{}, needles: map[string]bool{}, mentions: map[string]bool{}}
	var names []string
	linksA, linksB := a.Links(), b.Links()
	for _, name := range checkout.Changed(a.Tree, b.Tree) {
		names = append(append(names, linksA.Aliases(name)...), linksB.Aliases(name)...)
		// A link's name says nothing of what is behind it.
		r.data = r.data || linksA[name] != linksB[name]
	}
	for _, name := range names {
		r.changed[name] = true
		isSource := path.Ext(name) == ".go"
		isForeign := slices.Contains(foreignExtensions, path.Ext(name))
		r.foreignCode = r.foreignCode || isForeign
		r.data = r.data || checkout.InTestdata(name) || !isSource && !isForeign && !IsDocumentation(name)
		r.needles[path.Base(name)] = true
		if extension := path.Ext(name); extension != "" {
			r.needles[extension] = true
		}
		for dir := path.Dir(name); dir != "." && !isSource; dir = path.Dir(dir) {
			r.needles[path.Base(dir)] = true
		}
	}
	// An overlay of the project's can put any file into any package.
	r.data = r.data || len(names) > 0 && slices.ContainsFunc(a.Sorted(), func(pkg *Package) bool { return pkg.module.flag("overlay") != "" })
	r.ChangesPrograms = r.foreignCode || slices.ContainsFunc(b.Sorted(), func(pkg *Package) bool { return pkg.IsProgram && pkg.IsBuiltFrom(r.changed) })
	return r
}

var foreignExtensions = []string{".s", ".S", ".c", ".h", ".cc", ".cpp", ".hpp"}

var documentation = regexp.MustCompile(`(?i)\.(md|markdown|rst|adoc)$` +
	`|(^|/)(readme|license|licence|copying|notice|patents|authors|contributors|codeowners|changelog|changes)(\.txt)?$` +
	`|^docs?/.*\.(png|jpe?g|gif|svg)$` +
	`|^\.github/|^\.(gitignore|editorconfig|gitlab-ci\.yml|golangci\.\w+|patchbench\.yaml)$`)

// IsDocumentation reports whether a file is plainly for people, or for tools other than go.
func IsDocumentation(name string) bool { return documentation.MatchString(name) }

// Affects reports whether the package in a directory can behave differently in the two trees.
func (r *Reach) Affects(dir string) bool {
	inA, inB := r.a.Packages[dir], r.b.Packages[dir]
	return inA == nil || inB == nil || r.foreignCode || inA.IsBuiltFrom(r.changed) || inB.IsBuiltFrom(r.changed) || r.readsChange(inA)
}

// OnlyThroughCode reports whether all that can differ for a benchmark of the package is the code that it calls.
func (r *Reach) OnlyThroughCode(dir string) bool {
	pkg := r.a.Packages[dir]
	return !r.a.runsItself(pkg) && !r.readsChange(pkg)
}

// runsItself reports whether a benchmark may run its own binary again, to have one of the tests play a part.
func (s *Source) runsItself(pkg *Package) bool {
	return pkg.RunsPrograms && slices.ContainsFunc(slices.Concat(pkg.inputs...), func(name string) bool {
		content, _ := s.ReadFile(name) // the compiler has read it
		return bytes.Contains(content, []byte("-test."))
	})
}

// readsChange reports whether a package may open or run a changed file.
func (r *Reach) readsChange(pkg *Package) bool {
	return r.data || r.ChangesPrograms && pkg.RunsPrograms || len(r.changed) > 0 && slices.ContainsFunc(pkg.inputs, func(files []string) bool {
		return slices.ContainsFunc(files, r.mentionsChange)
	})
}

func (r *Reach) mentionsChange(name string) bool {
	found, known := r.mentions[name]
	if !known && path.Ext(name) == ".go" && !strings.Contains("/"+name, "/vendor/") {
		found = r.search(r.a.parse(token.NewFileSet(), name))
		r.mentions[name] = found
	}
	return found
}

var directoryReaders = []string{"ReadDir", "Walk", "WalkDir", "Glob", "DirFS", "ParseDir"}

// search looks for a string that names a changed file, its directory or its
// kind, or for code that lists a directory without saying which files it wants.
func (r *Reach) search(file *ast.File) bool {
	var named, listsDirectories, vague bool
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			return false
		case *ast.SelectorExpr:
			listsDirectories = listsDirectories || slices.Contains(directoryReaders, node.Sel.Name)
		case *ast.BasicLit:
			text, _ := strconv.Unquote(node.Value) // empty for a number
			if node.Kind != token.STRING || strings.ContainsAny(text, "\n") {
				break
			}
			vague = vague || text != "" && strings.Trim(text, "./*") == "" && text != "/"
			for _, element := range strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' }) {
				isPattern := strings.ContainsAny(element, "*%")
				named = named || r.needles[element] || isPattern && r.needles[path.Ext(element)]
			}
		}
		return !named
	})
	return named || listsDirectories && vague
}

// parse returns as much of a file as can be read. The compiler reports the rest.
func (s *Source) parse(files *token.FileSet, name string) *ast.File {
	content, _ := s.ReadFile(name)
	file, _ := parser.ParseFile(files, name, append(content, '\n'), parser.SkipObjectResolution)
	return file
}
