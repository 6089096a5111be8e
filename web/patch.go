package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/patchbench/patchbench/internal/model"
)

// What a page shows of a patch.
const maxPatchLines, maxPatchFiles, maxLineLength = 5000, 500, 1000

// PatchPage shows what a comparison changes.
type PatchPage struct {
	Revision
	Files   []*gitdiff.File
	Problem string
}

func (PatchPage) template() string { return "patch.html" }

type patchView struct {
	Files          []patchFile
	Added, Deleted int64
	Cut            bool
}

type patchFile struct {
	Name, Note     string
	Added, Deleted int64
	Lines          []patchLine
}

// A patchLine has the number 0 on a side that lacks it.
type patchLine struct {
	Old, New          int64
	Class, Sign, Text string
}

// View numbers the lines, up to the page's limits.
func (p PatchPage) View() (view patchView) {
	room := maxPatchLines
	for i, file := range p.Files {
		f := patchFile{Name: model.Printable(cmp.Or(file.NewName, file.OldName)), Note: model.Printable(noteOn(file))}
		for _, fragment := range file.TextFragments {
			f.Added, f.Deleted = f.Added+fragment.LinesAdded, f.Deleted+fragment.LinesDeleted
			lines := fragment.Lines[:min(len(fragment.Lines), room)]
			room, view.Cut = room-len(lines), view.Cut || len(lines) < len(fragment.Lines)
			if len(lines) > 0 {
				f.addHunk(fragment, lines)
			}
		}
		view.Added, view.Deleted = view.Added+f.Added, view.Deleted+f.Deleted
		if i < maxPatchFiles {
			view.Files = append(view.Files, f)
		} else {
			view.Cut = true
		}
	}
	return view
}

func (f *patchFile) addHunk(fragment *gitdiff.TextFragment, lines []gitdiff.Line) {
	f.Lines = append(f.Lines, patchLine{Class: "hunk", Text: shownLine(fragment.Header())})
	oldNumber, newNumber := fragment.OldPosition, fragment.NewPosition
	for _, l := range lines {
		shown := patchLine{Class: map[gitdiff.LineOp]string{gitdiff.OpAdd: "plus", gitdiff.OpDelete: "minus"}[l.Op], Sign: l.Op.String(), Text: shownLine(l.Line)}
		if l.Old() {
			shown.Old, oldNumber = oldNumber, oldNumber+1
		}
		if l.New() {
			shown.New, newNumber = newNumber, newNumber+1
		}
		f.Lines = append(f.Lines, shown)
	}
}

func shownLine(text string) string {
	if text = strings.TrimRight(text, "\r\n"); len(text) > maxLineLength {
		text = fmt.Sprintf("%s… (%d more bytes)", text[:maxLineLength], len(text)-maxLineLength)
	}
	return model.Printable(text)
}

func noteOn(file *gitdiff.File) string {
	switch {
	case file.IsNew:
		return "new"
	case file.IsDelete:
		return "deleted"
	case file.IsRename:
		return "renamed from " + file.OldName
	case file.IsCopy:
		return "copied from " + file.OldName
	case file.IsBinary:
		return "binary"
	case file.NewMode != 0 && file.NewMode != file.OldMode:
		return fmt.Sprintf("mode %o", file.NewMode)
	}
	return ""
}
