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

	"github.com/patchbench/patchbench/schedcore/patches"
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
	return fmt.Sprintf("%v\nMake %s the tree before %s, then run:\n\tgo run ./%s/refresh -resume %[2]s", s.cause, s.dir, s.patch, patches.Dir)
}

func refresh(project repo, edit, resume string, log io.Writer) (err error) {
	series, others, err := patches.Read(os.DirFS(project.dir))
	if err != nil {
		return err
	}
	if edit != "" && !slices.ContainsFunc(series, func(p patches.Patch) bool { return p.Name == edit }) {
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
	return scratch.rebaseOthers(project.dir, series, others, trees, log)
}

// rebaseOthers refreshes the patches outside the series, as far as they still merge.
func (r repo) rebaseOthers(root string, series, others []patches.Patch, trees []string, log io.Writer) error {
	for _, p := range others {
		base := trees[p.BaseIn(series)]
		if _, err := r.git("", "read-tree", "--reset", "-u", base); err != nil {
			return err
		}
		if _, err := r.git(p.Diff, "apply", "--3way"); err != nil {
			_, _ = fmt.Fprintf(log, "%s does not apply, and is left as it is\n", p.Name)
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
func (r repo) rewrite(root string, p patches.Patch, before, after string) error {
	diff, err := r.git("", "diff-tree", "-p", "--full-index", "--histogram", before, after)
	if err != nil {
		return err
	}
	return os.WriteFile(path.Join(root, patches.Dir, p.Name), []byte(p.Description+diff), 0o644)
}
