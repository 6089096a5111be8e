// Package backup writes and reads the one file that holds all of a service's
// data: a zip archive of a pg_dump and the secret key.
package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/patchbench/patchbench/internal/postgres"
)

const (
	dumpName = "database.dump"
	keyName  = "secret.key"
)

// Write saves the database, as of one moment, and the key. The file appears only once it is whole.
func Write(ctx context.Context, path, databaseURL, key string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".patchbench-backup-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // gone after the rename
	if err := errors.Join(writeArchive(ctx, draft, databaseURL, key), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func writeArchive(ctx context.Context, w io.Writer, databaseURL, key string) error {
	archive := zip.NewWriter(w)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: keyName, Modified: time.Now()})
	if err != nil {
		return err
	}
	if _, err := io.WriteString(entry, key); err != nil {
		return err
	}
	if entry, err = archive.CreateHeader(&zip.FileHeader{Name: dumpName, Modified: time.Now()}); err != nil {
		return err
	}
	if err := run(ctx, "pg_dump", databaseURL, nil, entry, "--format=custom", "--compress=1"); err != nil {
		return err
	}
	return archive.Close()
}

// An Archive is a backup that is open for reading.
type Archive struct {
	Key string
	zip *zip.ReadCloser
}

// Open opens a file that [Write] made.
func Open(path string) (*Archive, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a patchbench backup: %w", path, err)
	}
	key, err := fs.ReadFile(archive, keyName)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not a patchbench backup: %w", path, err), archive.Close())
	}
	return &Archive{string(key), archive}, nil
}

// Close releases the file.
func (a *Archive) Close() { _ = a.zip.Close() }

// Restore loads the dump into an empty database, wholly or not at all.
func (a *Archive) Restore(ctx context.Context, databaseURL string) error {
	dump, err := a.zip.Open(dumpName)
	if err != nil {
		return err
	}
	defer func() { _ = dump.Close() }()
	return run(ctx, "pg_restore", databaseURL, dump, nil, "--single-transaction", "--no-owner", "--no-privileges")
}

func run(ctx context.Context, name, databaseURL string, stdin io.Reader, stdout io.Writer, args ...string) error {
	program, err := postgres.Program(name)
	if err != nil {
		return err
	}
	env := os.Environ()
	// Other users can list a program's arguments.
	if u, err := url.Parse(databaseURL); err == nil {
		if password, ok := u.User.Password(); ok {
			u.User = url.User(u.User.Username())
			databaseURL, env = u.String(), append(env, "PGPASSWORD="+password)
		}
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append(args, "--no-password", "--dbname="+databaseURL)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, stdin, stdout, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %s (%w)", name, bytes.TrimSpace(stderr.Bytes()), err)
	}
	return nil
}
