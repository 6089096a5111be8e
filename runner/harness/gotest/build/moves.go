package build

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/runner/checkout"
)

// Moves gives, by its directory in one tree, the directory in another of each package that has moved.
type Moves map[string]string

// FindMoves pairs the packages that only one of two trees has, if they declare mostly the same names.
func FindMoves(from, to *Source) Moves {
	type pairing struct {
		from, to string
		likeness float64
	}
	var pairings []pairing
	gone, arrived := from.namesOfPackagesNotIn(to), to.namesOfPackagesNotIn(from)
	for old, oldNames := range gone {
		for dir, names := range arrived {
			shared := 0
			for name := range names {
				if oldNames[name] {
					shared++
				}
			}
			if shared == 0 || 2*shared < min(len(names), len(oldNames)) {
				continue
			}
			likeness := float64(shared) / float64(max(len(names), len(oldNames)))
			if path.Base(old) == path.Base(dir) {
				likeness *= 2
			}
			pairings = append(pairings, pairing{old, dir, likeness})
		}
	}
	slices.SortFunc(pairings, func(a, b pairing) int {
		return cmp.Or(cmp.Compare(b.likeness, a.likeness), cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	})
	moves, taken := Moves{}, map[string]bool{}
	for _, p := range pairings {
		if moves[p.from] == "" && !taken[p.to] {
			moves[p.from], taken[p.to] = p.to, true
		}
	}
	return moves
}

// namesOfPackagesNotIn returns what each declares, by its directory.
func (s *Source) namesOfPackagesNotIn(other *Source) map[string]map[string]bool {
	all := map[string]map[string]bool{}
	for dir, pkg := range s.Packages {
		if other.Packages[dir] != nil {
			continue
		}
		all[dir] = map[string]bool{}
		for name := range s.declarationsIn(slices.Concat(pkg.files, pkg.TestFiles)).byName {
			if !slices.Contains([]string{"_", "init", "main", "TestMain"}, name) {
				all[dir][name] = true
			}
		}
	}
	return all
}

// Dir returns where the package in a directory is in the other tree.
func (m Moves) Dir(dir string) string { return cmp.Or(m[dir], dir) }

// File does the same for a package's file, or one of its testdata.
func (m Moves) File(name string) string {
	dir := path.Dir(name)
	if before, _, found := strings.Cut("/"+name, "/testdata/"); found {
		dir = path.Clean("./" + before)
	}
	if m[dir] == "" {
		return name
	}
	return path.Join(m[dir], strings.TrimPrefix(name, dir+"/"))
}

// Reversed returns the moves from the other tree.
func (m Moves) Reversed() Moves {
	reversed := Moves{}
	for from, to := range m {
		reversed[to] = from
	}
	return reversed
}

// Retarget makes the Go files that a mixed tree took from one source fit the
// code of another, in which packages or their module may have other names.
func Retarget(mixed *checkout.Tree, taken func(name string) bool, from, to *Source, moves Moves) error {
	renamed := map[string][2]*Package{} // by the old import path
	for dir, old := range from.Packages {
		if pkg := to.Packages[moves.Dir(dir)]; pkg != nil && (pkg.ImportPath != old.ImportPath || pkg.name != old.name) {
			renamed[old.ImportPath] = [2]*Package{old, pkg}
		}
	}
	if len(renamed) == 0 {
		return nil
	}
	for _, pkg := range from.Packages {
		for _, name := range slices.Concat(pkg.files, pkg.TestFiles) {
			if path.Ext(name) != ".go" || !taken(name) {
				continue
			}
			content, _ := from.ReadFile(name) // what cannot be read does not parse
			if edits := renamings(content, pkg.ImportPath, renamed); len(edits) > 0 {
				if err := mixed.Overwrite(moves.File(name), applyEdits(content, edits)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// renamings change a file's package clause and imports. An import keeps its old name, so that the code stays as it is.
func renamings(content []byte, importPath string, renamed map[string][2]*Package) (edits []edit) {
	file, err := parser.ParseFile(token.NewFileSet(), "", content, parser.ImportsOnly)
	if err != nil {
		return nil
	}
	replace := func(node ast.Node, text string) {
		edits = append(edits, edit{int(node.Pos() - file.FileStart), int(node.End() - file.FileStart), text})
	}
	if own, ok := renamed[importPath]; ok {
		replace(file.Name, own[1].name+strings.TrimPrefix(file.Name.Name, own[0].name))
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
		if pair, ok := renamed[imported]; ok {
			text := strconv.Quote(pair[1].ImportPath)
			if spec.Name == nil {
				text = pair[0].name + " " + text
			}
			replace(spec.Path, text)
		}
	}
	return edits
}

// edit replaces a range of a file's bytes.
type edit struct {
	start, end int
	text       string
}

// applyEdits takes edits that do not overlap, in order.
func applyEdits(content []byte, edits []edit) []byte {
	content = slices.Clone(content)
	for _, e := range slices.Backward(edits) {
		content = slices.Replace(content, e.start, e.end, []byte(e.text)...)
	}
	return content
}
