package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Bare names a bare repository outright, so that git never takes a repository around it for this one.
func Bare(dir string) Repo { return Repo{Dir: dir, Env: []string{"GIT_DIR=."}} }

// Init makes the bare repository, unless it exists.
func (r Repo) Init(ctx context.Context) error {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	_, err := r.Run(ctx, "init", "--quiet", "--bare", "--template=")
	return err
}

// Exclusively runs change, which must be fit to repeat, while no other caller changes the bare repository.
// A git that was killed leaves lock files and partial packs. If change fails,
// those are removed, and it runs again if a lock was in its way.
func (r Repo) Exclusively(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	turn := flock.New(filepath.Join(r.Dir, "turn"))
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = turn.Close() }()
	err := change()
	if err != nil && r.removeLeftovers() {
		return change()
	}
	return err
}

func (r Repo) removeLeftovers() (hadLock bool) {
	// What cannot be read or removed shows in git's next error.
	_ = filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error {
		isLock := strings.HasSuffix(path, ".lock")
		if isLock || strings.HasPrefix(path, filepath.Join(r.Dir, "objects", "pack", "tmp_")) {
			hadLock = os.Remove(path) == nil && isLock || hadLock
		}
		return nil
	})
	return hadLock
}

// WithEnv returns the repository with more variables for git.
func (r Repo) WithEnv(env ...string) Repo { return Repo{r.Dir, slices.Concat(r.Env, env)} }

// WithConfig returns the repository with the settings of [ConfigEnv], in place of any given that way before.
func (r Repo) WithConfig(settings ...string) Repo { return r.WithEnv(ConfigEnv(settings...)...) }

// ConfigEnv turns git settings, given as key and value in turn, into variables. Unlike arguments, other users cannot list them.
func ConfigEnv(settings ...string) []string {
	env := []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(len(settings)/2)}
	for i := range len(settings) / 2 {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, settings[2*i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, settings[2*i+1]))
	}
	return env
}
