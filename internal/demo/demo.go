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
	"strings"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/patch"
)

const patchDir = "schedcore/patches"

// Submission is one patch and the ref that it is meant for.
type Submission struct {
	*patch.Patch
	Content     []byte
	Issue, Base string
}

// Prepare makes the repository under dataDir, unless it is there from an earlier
// start. It returns its path and all the patches, in the order to submit them.
func Prepare(ctx context.Context, source fs.FS, dataDir string) (repo string, submissions []Submission, err error) {
	list, err := fs.ReadFile(source, patchDir+"/series")
	if err != nil {
		return "", nil, err
	}
	series, err := read(source, strings.Fields(string(list))...)
	if err != nil {
		return "", nil, err
	}
	superseded, err := read(source, "superseded/*.patch")
	if err != nil {
		return "", nil, err
	}
	rejected, err := read(source, "rejected/*.patch")
	if err != nil {
		return "", nil, err
	}
	for _, final := range series {
		for _, s := range append(slices.Clone(superseded), final) {
			if s.Issue == final.Issue {
				s.Base = tagBefore(s)
				submissions = append(submissions, s)
			}
		}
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
	return repo, append(submissions, rejected...), err
}

func tagBefore(s Submission) string { return "before-" + s.Issue }

func read(source fs.FS, patterns ...string) (submissions []Submission, err error) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(source, path.Join(patchDir, pattern)) // the patterns are well formed
		for _, name := range names {
			s := Submission{Issue: patch.ParseName(name, nil).Issue}
			if s.Content, err = fs.ReadFile(source, name); err != nil {
				return nil, err
			}
			if s.Patch, err = patch.Parse(name, s.Content); err != nil {
				return nil, err
			}
			submissions = append(submissions, s)
		}
	}
	return submissions, nil
}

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
func create(ctx context.Context, source fs.FS, series []Submission, dir string) error {
	repo := git.Unattended(dir + ".new")
	if err := os.RemoveAll(repo.Dir); err != nil {
		return err
	}
	if err := os.CopyFS(repo.Dir, source); err != nil {
		return err
	}
	patches := filepath.Join(repo.Dir, patchDir)
	steps := [][]string{{"init", "--quiet", "--initial-branch=main"}}
	for _, s := range slices.Backward(series) {
		steps = append(steps, []string{"apply", "--reverse", filepath.Join(patches, s.Name)})
	}
	commit := func(message string) {
		steps = append(steps, []string{"add", "--all", "--", ".", ":!" + patchDir}, []string{"commit", "--quiet", "--message", message})
	}
	commit("Start schedcore")
	for _, s := range series {
		steps = append(steps, []string{"tag", tagBefore(s)}, []string{"apply", filepath.Join(patches, s.Name)})
		commit(s.Issue + ". " + s.Subject)
	}
	for _, step := range steps {
		if _, err := repo.Run(ctx, step...); err != nil {
			return fmt.Errorf("making the demo's repository: %w", err)
		}
	}
	if err := os.RemoveAll(patches); err != nil {
		return err
	}
	return os.Rename(repo.Dir, dir)
}
