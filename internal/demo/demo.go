// Package demo replays schedcore's patch series as the history of a git repository.
package demo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/schedcore/patches"
)

// Prepare makes the repository under dataDir, unless it is there from an earlier
// start. It returns its path and all the patches, in the order to submit them.
func Prepare(ctx context.Context, source fs.FS, dataDir string) (repo string, proposals []model.Proposal, err error) {
	series, others, err := patches.Read(source)
	if err != nil {
		return "", nil, err
	}
	// A superseded revision goes just before its successor, and the rejected patches last.
	all := slices.Concat(others, series)
	slices.SortStableFunc(all, func(a, b patches.Patch) int { return a.BaseIn(series) - b.BaseIn(series) })
	for _, p := range all {
		proposal := model.Proposal{Patch: []byte(p.Description + p.Diff), PatchName: path.Base(p.Name), Issue: p.Issue(), Title: p.Subject()}
		if p.BaseIn(series) < len(series) {
			proposal.Base = tagBefore(p)
		}
		proposals = append(proposals, proposal)
	}

	// Another version of patchbench gets another directory, so that a user's own branches are never lost.
	version, err := digest(source)
	if err != nil {
		return "", nil, err
	}
	repo = filepath.Join(dataDir, "schedcore-"+version)
	if _, err = os.Stat(repo); errors.Is(err, fs.ErrNotExist) {
		err = create(ctx, source, series, repo)
	}
	return repo, proposals, err
}

func tagBefore(p patches.Patch) string { return "before-" + p.Issue() }

func digest(source fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, name)
		hash.Write(append([]byte(name), content...))
		return err
	})
	return fmt.Sprintf("%.4x", hash.Sum(nil)), err
}

// create works beside dir and renames at the end, so that an interrupted start leaves no half repository.
func create(ctx context.Context, source fs.FS, series []patches.Patch, dir string) error {
	repo := git.Unattended(dir + ".new")
	if err := os.RemoveAll(repo.Dir); err != nil {
		return err
	}
	if err := os.CopyFS(repo.Dir, source); err != nil {
		return err
	}
	patchDir := filepath.Join(repo.Dir, patches.Dir)
	steps := [][]string{{"init", "--quiet", "--initial-branch=main"}}
	for _, p := range slices.Backward(series) {
		steps = append(steps, []string{"apply", "--reverse", filepath.Join(patchDir, p.Name)})
	}
	commit := func(message string) {
		steps = append(steps, []string{"add", "--all", "--", ".", ":!" + patches.Dir}, []string{"commit", "--quiet", "--message", message})
	}
	commit("Start schedcore")
	for _, p := range series {
		steps = append(steps, []string{"tag", tagBefore(p)}, []string{"apply", filepath.Join(patchDir, p.Name)})
		commit(p.Issue() + ". " + p.Subject())
	}
	for _, step := range steps {
		if _, err := repo.Run(ctx, step...); err != nil {
			return fmt.Errorf("making the demo's repository: %w", err)
		}
	}
	if err := os.RemoveAll(patchDir); err != nil {
		return err
	}
	return os.Rename(repo.Dir, dir)
}
