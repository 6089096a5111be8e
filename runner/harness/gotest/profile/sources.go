package profile

import (
	"bytes"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/checkout"
)

// Sources finds a profile's functions in the trees that the two sides were built from.
type Sources struct {
	trees   [2]*checkout.Tree
	touched map[*profile.Function]bool
}

// NewSources takes the base's tree and the candidate's.
func NewSources(trees [2]*checkout.Tree) *Sources {
	return &Sources{trees, map[*profile.Function]bool{}}
}

// owner returns the innermost function of the repository on a stack, since a
// reviewer can act on that. Where there is none, as in the collector, it returns the outermost of all.
func (s *Sources) owner(side report.Side, frames []*profile.Function) report.FunctionCost {
	for _, function := range frames {
		if described, inTree := s.describe(side, function); inTree {
			return described
		}
	}
	return report.FunctionCost{Name: frames[len(frames)-1].Name}
}

func (s *Sources) describe(side report.Side, function *profile.Function) (f report.FunctionCost, inTree bool) {
	file, inTree := strings.CutPrefix(function.Filename, filepath.ToSlash(s.trees[side].Dir)+"/")
	if !inTree {
		return f, false
	}
	if _, known := s.touched[function]; !known {
		s.touched[function] = s.differs(side, file, int(function.StartLine))
	}
	return report.FunctionCost{Name: function.Name, File: file, Touched: s.touched[function]}, true
}

// differs reports whether the other side's file lacks the declaration at a line, letter for letter.
func (s *Sources) differs(side report.Side, file string, line int) bool {
	// A file that cannot be read has no declarations.
	own, _ := s.trees[side].ReadFile(file)
	other, _ := s.trees[1-side].ReadFile(file)
	if bytes.Equal(own, other) {
		return false
	}
	files := token.NewFileSet()
	parsed, _ := parser.ParseFile(files, file, append(own, '\n'), parser.SkipObjectResolution)
	for _, declaration := range parsed.Decls {
		from, to := files.Position(declaration.Pos()), files.Position(declaration.End())
		if from.Line <= line && line <= to.Line {
			return !bytes.Contains(other, own[from.Offset:min(to.Offset, len(own))])
		}
	}
	return false
}
