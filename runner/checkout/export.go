// Package checkout lays out source trees, and never writes to the repository that they come from.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/git"
)

// Export writes a commit's files to dir as git checkout would, through an
// index of its own. It returns the submodules that the repository does not hold, each with its commit.
func Export(ctx context.Context, repo git.Repo, commit, dir string) (missing map[string]string, err error) {
	e := exporter{index: dir + ".index", missing: map[string]string{}}
	return e.missing, e.export(ctx, repo, commit, dir, "")
}

type exporter struct {
	// index lies outside the tree, where a commit could put a link in its place.
	index   string
	missing map[string]string
}

// export lays out the repository or the submodule whose path from the root is prefix.
func (e exporter) export(ctx context.Context, repo git.Repo, commit, dir, prefix string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// These settings would otherwise write to the repository, or leave files out.
	scratch := repo.WithEnv("GIT_INDEX_FILE="+e.index, "GIT_WORK_TREE="+dir)
	run := func(args ...string) (string, error) {
		return scratch.Run(ctx, append([]string{
			"-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false",
			"-c", "core.hooksPath=" + os.DevNull, "-c", "submodule.recurse=false",
		}, args...)...)
	}
	if _, err := run("read-tree", "--reset", "-u", commit); err != nil {
		return fmt.Errorf("checking out %.12s: %w", commit, err)
	}
	entries, err := run("ls-files", "--stage", "-z")
	if err = errors.Join(err, os.Remove(e.index)); err != nil {
		return err
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		link, isSubmodule := strings.CutPrefix(entry, "160000 ")
		if !isSubmodule {
			continue
		}
		pinned, _, _ := strings.Cut(link, " ")
		_, path, _ := strings.Cut(link, "\t")
		submodule := repo
		if !repo.Has(ctx, git.SubmoduleRef(prefix+path, pinned)) {
			submodule.Dir = filepath.Join(repo.Dir, path)
			// Without its own .git, a directory would answer for the repository around it.
			if !exists(filepath.Join(submodule.Dir, ".git")) || !submodule.Has(ctx, pinned) {
				e.missing[prefix+path] = pinned
				continue
			}
		}
		if err := e.export(ctx, submodule, pinned, filepath.Join(dir, path), prefix+path+"/"); err != nil {
			return err
		}
	}
	return nil
}

// CopyWorkingTree copies a checkout's files as they are now: tracked or new, but not ignored.
func CopyWorkingTree(ctx context.Context, repo git.Repo, dir string) error {
	listing, err := repo.Run(ctx, "-c", "core.fsmonitor=false", "ls-files", "-t", "--cached", "--others", "--exclude-standard", "--deduplicate", "-z")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var sparse []string
	for entry := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		status, name, _ := strings.Cut(entry, " ")
		from, to := filepath.Join(repo.Dir, name), filepath.Join(dir, name)
		info, err := os.Lstat(from)
		switch {
		case err != nil && status == "S": // left out of a sparse checkout
			sparse = append(sparse, name)
		case err != nil || name == "": // deleted, but not yet staged
		case !info.IsDir():
			err = copyFile(from, to, info.Mode())
		case exists(filepath.Join(from, ".git")):
			err = CopyWorkingTree(ctx, git.Repo{Dir: from}, to)
		}
		if err != nil && info != nil {
			return err
		}
	}
	for names := range slices.Chunk(sparse, 200) {
		if _, err := repo.Run(ctx, append([]string{"checkout-index", "--ignore-skip-worktree-bits", "--prefix", dir + "/", "--"}, names...)...); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
