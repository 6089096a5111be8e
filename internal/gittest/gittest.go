// Package gittest makes small git repositories, for tests and benchmarks.
package gittest

import (
	"context"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/internal/git"
)

// The branches that Create makes.
const (
	BaseBranch = "main"
	HeadBranch = "change"
)

// Files maps slash-separated paths to contents.
type Files map[string]string

// Deleted, as a file's content, removes the file.
const Deleted = "\x00deleted"

// Write writes the files under dir.
func (files Files) Write(dir string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		switch {
		case err != nil:
		case content == Deleted:
			err = os.Remove(path)
		default:
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Create makes a repository in dir, with base on BaseBranch and change on top
// of it on HeadBranch, which it leaves checked out.
func Create(ctx context.Context, dir string, base, change Files) error {
	repo := git.Unattended(dir)
	if _, err := repo.Run(ctx, "init", "--quiet", "--initial-branch", BaseBranch); err != nil {
		return err
	}
	if err := Commit(ctx, dir, base); err != nil {
		return err
	}
	if _, err := repo.Run(ctx, "switch", "--quiet", "--create", HeadBranch); err != nil {
		return err
	}
	return Commit(ctx, dir, change)
}

// Commit writes the files and commits all that has changed.
func Commit(ctx context.Context, dir string, files Files) error {
	if err := files.Write(dir); err != nil {
		return err
	}
	_, err := git.Unattended(dir).CommitAll(ctx, "Change files")
	return err
}
