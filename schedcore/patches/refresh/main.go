// Refresh rewrites schedcore's patch series after an edit, so that reversing it
// from the working tree still gives the starting tree.
//
// It reverts the patches from last to first in a scratch copy, with a three-way
// merge, so an edit is carried back into every earlier tree. Where that ends in
// a conflict, or at the patch named by -edit, it stops and leaves the scratch
// copy as the tree before that patch. Put that right, and run it with -resume.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

func main() {
	edit := flag.String("edit", "", "stop at the tree before this `patch`")
	resume := flag.String("resume", "", "carry on in this scratch `folder`")
	flag.Parse()
	root, err := repo{dir: "."}.git("", "rev-parse", "--show-toplevel")
	if err == nil {
		err = refresh(repo{dir: strings.TrimSpace(root)}, *edit, *resume, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "refresh:", err)
		os.Exit(1)
	}
}

// A stop asks the user to work on the tree before a patch.
type stop struct {
	patch, dir string
	cause      error
}

func (s *stop) Error() string {
	return fmt.Sprintf("%v\nMake %s the tree before %s, then run:\n\tgo run ./%s/refresh -resume %[2]s", s.cause, s.dir, s.patch, patchDir)
}

func refresh(project repo, edit, resume string, log io.Writer) (err error) {
	series, err := readSeries(project.dir)
	if err != nil {
		return err
	}
	if edit != "" && !slices.ContainsFunc(series, func(p patch) bool { return p.name == edit }) {
		return fmt.Errorf("%s is not in the series", edit)
	}
	scratch, err := openScratch(project, resume)
	if err != nil {
		return err
	}
	trees, err := scratch.unwind(series, edit)
	if _, stopped := errors.AsType[*stop](err); stopped {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch.dir)) }()
	if err != nil {
		return err
	}
	for i, p := range series {
		if err := scratch.rewrite(project.dir, p, trees[i], trees[i+1]); err != nil {
			return err
		}
	}
	return scratch.rebaseOthers(project.dir, series, trees, log)
}

// rebaseOthers refreshes the patches outside the series, as far as they still merge.
func (r repo) rebaseOthers(root string, series []patch, trees []string, log io.Writer) error {
	others, err := readOthers(root)
	if err != nil {
		return err
	}
	for _, p := range others {
		base := trees[p.baseIn(series)]
		if _, err := r.git("", "read-tree", "--reset", "-u", base); err != nil {
			return err
		}
		if _, err := r.git(p.diff, "apply", "--3way"); err != nil {
			_, _ = fmt.Fprintf(log, "%s does not apply, and is left as it is\n", p.name)
			continue
		}
		patched, err := r.snapshot()
		if err != nil {
			return err
		}
		if err := r.rewrite(root, p, base, patched); err != nil {
			return err
		}
	}
	return nil
}

// rewrite replaces the patch's diff, and keeps its description.
func (r repo) rewrite(root string, p patch, before, after string) error {
	diff, err := r.git("", "diff-tree", "-p", "--full-index", "--histogram", before, after)
	if err != nil {
		return err
	}
	return os.WriteFile(path.Join(root, patchDir, p.name), []byte(p.description+diff), 0o644)
}
