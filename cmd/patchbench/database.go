package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/patchbench/patchbench/internal/backup"
	"github.com/patchbench/patchbench/internal/postgres"
	"github.com/patchbench/patchbench/internal/secret"
	"github.com/patchbench/patchbench/internal/store"
)

// A database is what an operator's command works on.
type database struct {
	*store.Store
	url, dataDir string
}

// withDatabase reaches the private Postgres whether or not a server is running it.
// Unless mayCreate is set, it must exist.
func (f storageFlags) withDatabase(ctx context.Context, mayCreate bool, use func(database) error) (err error) {
	db := database{url: f.DatabaseURL}
	if db.dataDir, err = f.dataDir(); err != nil {
		return err
	}
	if db.url == "" {
		dir := clusterDir(db.dataDir)
		if _, err := os.Stat(dir); err != nil && !mayCreate {
			return fmt.Errorf("there is no database in %s: pass the server's --data or --database-url", db.dataDir)
		}
		cluster, err := postgres.Start(ctx, dir, slog.New(slog.DiscardHandler))
		if errors.Is(err, postgres.ErrInUse) {
			cluster, err = postgres.Attach(dir)
		}
		if err != nil {
			return err
		}
		defer cluster.Stop()
		db.url = cluster.URL()
	}
	if db.Store, err = store.Open(ctx, db.url); err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

type runnerRoleCommand struct {
	Role         string `arg:"" optional:"" default:"patchbench_runner" help:"The role's name (${default})."`
	Password     string `env:"PATCHBENCH_RUNNER_PASSWORD" help:"Its password, in place of a new random one."`
	storageFlags `embed:""`
}

func (c *runnerRoleCommand) Run(ctx context.Context, std streams) error {
	return c.withDatabase(ctx, false, func(db database) error {
		if err := db.Migrate(ctx); err != nil {
			return err
		}
		url, err := db.CreateRunnerRole(ctx, c.Role, cmp.Or(c.Password, rand.Text()))
		if err == nil {
			_, err = fmt.Fprintln(std.out, url)
		}
		return err
	})
}

type backupCommand struct {
	File         string `arg:"" help:"The file to write. It holds the secret key, so guard it."`
	storageFlags `embed:""`
}

func (c *backupCommand) Run(ctx context.Context) error {
	return c.withDatabase(ctx, false, func(db database) error {
		key, err := c.currentKey(db.dataDir)
		if err != nil {
			return err
		}
		if key == "" {
			return fmt.Errorf("there is no %s, and stored credentials are lost without it: pass the server's --data or --secret-key", keyFile(db.dataDir))
		}
		return backup.Write(ctx, c.File, db.url, key)
	})
}

// currentKey is the text of the key that a server with these flags would use, or empty if it would make one.
func (f storageFlags) currentKey(dataDir string) (string, error) {
	text, err := os.ReadFile(keyFile(dataDir))
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(cmp.Or(f.SecretKey, string(text))), err
}

type restoreCommand struct {
	File         string `arg:"" type:"existingfile" help:"A file that backup wrote."`
	storageFlags `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	archive, err := backup.Open(c.File)
	if err != nil {
		return err
	}
	defer archive.Close()
	return c.withDatabase(ctx, true, func(db database) error {
		if empty, err := db.Empty(ctx); err != nil {
			return err
		} else if !empty {
			return errors.New("the database is not empty: restore into a new data directory or database")
		}
		switch key, err := c.currentKey(db.dataDir); {
		case err != nil:
			return err
		case key != "" && key != archive.Key:
			return fmt.Errorf("the backup has another secret key: unset PATCHBENCH_SECRET_KEY and move %s away", keyFile(db.dataDir))
		}
		if err := secret.SaveKey(keyFile(db.dataDir), []byte(archive.Key+"\n")); err != nil {
			return err
		}
		if err := archive.Restore(ctx, db.url); err != nil {
			return err
		}
		return db.Migrate(ctx)
	})
}
