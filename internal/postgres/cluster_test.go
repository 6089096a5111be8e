//go:build unix

package postgres_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/postgres"
	"github.com/patchbench/patchbench/internal/testbed"
)

func TestClusterInAnAwkwardDirectory(t *testing.T) {
	for name, parent := range map[string]string{"short": "a b&c", "long": strings.Repeat("long, ", 30)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Like root's home, it is closed to every other account.
			closed, err := os.MkdirTemp("", "closed-")
			testbed.Check(t, err)
			t.Cleanup(func() { _ = os.RemoveAll(closed) })
			dir, log := filepath.Join(closed, parent, "postgres"), slog.New(slog.NewTextHandler(t.Output(), nil))

			cluster, err := postgres.Start(t.Context(), dir, log)
			testbed.Check(t, err)
			err = testbed.Exec(t, cluster.URL(), `CREATE TABLE kept AS SELECT 42 AS answer`)
			_, secondErr := postgres.Start(t.Context(), dir, log)
			cluster.Stop()
			testbed.Check(t, err)
			if !errors.Is(secondErr, postgres.ErrInUse) {
				t.Errorf("a second start: %v", secondErr)
			}
			pidFile := filepath.Join(dir, "postmaster.pid")
			if _, err := os.Stat(pidFile); err == nil {
				t.Fatal("Postgres still runs after Stop")
			}

			// After a crash and a reboot, the old process id may be another program's.
			testbed.Check(t, os.WriteFile(pidFile, fmt.Appendf(nil, "%d\n", os.Getppid()), 0o600))
			cluster, err = postgres.Start(t.Context(), dir, log)
			testbed.Check(t, err)
			defer cluster.Stop()
			if got := testbed.Query[int](t, cluster.URL(), `SELECT answer FROM kept`); got != 42 {
				t.Errorf("got %d back", got)
			}
		})
	}
}

func TestClusterOfAVersionThatIsNotInstalled(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "postgres")
	testbed.Check(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "PG_VERSION"), []byte("9.6\n"), 0o600)))
	if _, err := postgres.Start(t.Context(), dir, slog.Default()); err == nil || !strings.Contains(err.Error(), "Postgres 9.6") {
		t.Errorf("got %v", err)
	}
}
