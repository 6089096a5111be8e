package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/schedcore/patches"
)

const sourceDir = "schedcore"

type repo struct {
	dir string
	env []string
}

func (r repo) git(input string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), r.env...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

// snapshot stores the work tree and returns its id.
func (r repo) snapshot() (string, error) {
	if _, err := r.git("", "add", "--all"); err != nil {
		return "", err
	}
	tree, err := r.git("", "write-tree")
	return strings.TrimSpace(tree), err
}

// populate makes r a new repository with the project's source, less its patches.
func (r repo) populate(root string) error {
	if err := os.CopyFS(path.Join(r.dir, sourceDir), os.DirFS(path.Join(root, sourceDir))); err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(path.Join(root, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(path.Join(r.dir, name), content, 0o644); err != nil {
			return err
		}
	}
	_, err := repo{dir: r.dir}.git("", "init", "--quiet")
	return errors.Join(err, os.RemoveAll(path.Join(r.dir, patches.Dir)))
}

// openScratch returns a copy of the project that shares its object store, where
// the merges find the file versions that the patches were made from. With a
// folder to resume, it returns that one.
func openScratch(project repo, resume string) (repo, error) {
	objects, err := project.git("", "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return repo{}, err
	}
	r := repo{dir: resume, env: []string{"GIT_OBJECT_DIRECTORY=" + strings.TrimSpace(objects)}}
	if resume != "" {
		if _, err := os.Stat(r.journal()); err != nil {
			return r, fmt.Errorf("%s is not a folder that refresh stopped in", resume)
		}
		return r, nil
	}
	if r.dir, err = os.MkdirTemp("", "schedcore-series-"); err != nil {
		return r, err
	}
	if err := r.populate(project.dir); err != nil {
		return r, errors.Join(err, os.RemoveAll(r.dir))
	}
	r.recallVersions(project)
	return r, nil
}

// recallVersions stores the earlier versions of each file, which a fresh clone
// lacks, by reversing the series as last committed. If it fails, merges that
// needed those versions stop as conflicts.
func (r repo) recallVersions(project repo) {
	commit, _ := project.git("", "log", "-1", "--format=%H", "--", patches.Dir+"/*.patch")
	commit = strings.TrimSpace(commit)
	names, _ := r.git("", "show", commit+":"+patches.Dir+"/series")
	_, _ = r.git("", "read-tree", commit)
	for _, name := range slices.Backward(strings.Fields(names)) {
		diff, _ := r.git("", "show", commit+":"+patches.Dir+"/"+name)
		_, _ = r.git(diff, "apply", "--cached", "--reverse")
	}
	_, _ = r.git("", "read-tree", "--empty")
}

// journal is the file that lists the trees reached so far, latest first.
func (r repo) journal() string { return path.Join(r.dir, ".git", "series-trees") }

// unwind returns the tree before each patch, followed by the one after the last.
func (r repo) unwind(series []patches.Patch, edit string) ([]string, error) {
	reached, _ := os.ReadFile(r.journal()) // missing in a new scratch copy
	trees := strings.Fields(string(reached))
	for {
		if files, _ := r.git("", "grep", "-l", "^<<<<<<< "); files != "" && len(trees) > 0 {
			return nil, &stop{series[len(series)-len(trees)].Name, r.dir, fmt.Errorf("conflicts remain in %s", strings.Fields(files))}
		}
		tree, err := r.snapshot()
		if err != nil {
			return nil, err
		}
		if trees = append(trees, tree); len(trees) > len(series) {
			slices.Reverse(trees)
			return trees, nil
		}
		if err := os.WriteFile(r.journal(), []byte(strings.Join(trees, "\n")), 0o644); err != nil {
			return nil, err
		}
		p := series[len(series)-len(trees)]
		if err = r.revert(p); err == nil && p.Name == edit {
			err = errors.New("stopped as asked")
		}
		if err != nil {
			return nil, &stop{p.Name, r.dir, err}
		}
	}
}

var createdFile = regexp.MustCompile(`(?m)^--- /dev/null\n\+\+\+ b/(.+)$`)

// revert deletes the patch's new files itself, as git refuses to once they are edited.
func (r repo) revert(p patches.Patch) error {
	args := []string{"apply", "--reverse", "--3way"}
	for _, match := range createdFile.FindAllStringSubmatch(p.Diff, -1) {
		if _, err := r.git("", "rm", "--force", "--ignore-unmatch", "--", match[1]); err != nil {
			return err
		}
		args = append(args, "--exclude="+match[1])
	}
	_, err := r.git(p.Diff, args...)
	return err
}
