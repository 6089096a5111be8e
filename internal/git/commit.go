package git

import (
	"context"
	"os"
)

// Unattended returns a repository that we commit to ourselves. The user's
// identity, hooks and signing have no part in it.
func Unattended(dir string) Repo {
	return Repo{Dir: dir, Env: []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=patchbench", "GIT_AUTHOR_EMAIL=patchbench@localhost",
		"GIT_COMMITTER_NAME=patchbench", "GIT_COMMITTER_EMAIL=patchbench@localhost",
	}}
}

// CommitAll commits the working tree as it is, and returns the commit.
func (r Repo) CommitAll(ctx context.Context, message string) (string, error) {
	if _, err := r.Run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	if _, err := r.Run(ctx, "commit", "--quiet", "--allow-empty", "--message", message); err != nil {
		return "", err
	}
	return r.Resolve(ctx, "HEAD")
}
