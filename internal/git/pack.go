package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// ErrOutputTooLarge means that git had more to say than [Repo.Pipe] was allowed to take.
var ErrOutputTooLarge = errors.New("output over the limit")

// Pipe feeds input to git and returns its output, stopping it if that passes limit bytes.
func (r Repo) Pipe(ctx context.Context, input []byte, limit int64, args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := r.Command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	out, err := io.ReadAll(io.LimitReader(stdout, limit+1))
	if int64(len(out)) > limit {
		cancel()
		err = ErrOutputTooLarge
	}
	if err := errors.Join(err, cmd.Wait()); err != nil {
		return nil, fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return out, nil
}

// Pack returns, as a pack of at most limit bytes, what a repository that has the known commits lacks of head.
func (r Repo) Pack(ctx context.Context, head string, known []string, limit int64) ([]byte, error) {
	revisions := head + "\n"
	for _, commit := range known {
		revisions += "^" + commit + "\n"
	}
	return r.Pipe(ctx, []byte(revisions), limit, "pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset")
}

// Has reports whether the repository holds the commit.
func (r Repo) Has(ctx context.Context, commit string) bool {
	_, err := r.Run(ctx, "cat-file", "-e", commit+"^{commit}")
	return err == nil
}

// PinnedRef is the ref that keeps a submitted commit from being collected.
func PinnedRef(commit string) string { return "refs/pinned/" + commit }
