// Package backup writes and reads the one file that holds all of a service's
// data: a zip archive of a pg_dump and the secret key.
//
// Postgres promises only that a dump loads into a server as new as the client that
// made it. So [Write] takes the client that is nearest to the server, and
// [Archive.Restore] undoes what a newer client adds, in the dump and in its own script.
package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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
	if err := dump(ctx, entry, databaseURL); err != nil {
		return err
	}
	return archive.Close()
}

func dump(ctx context.Context, w io.Writer, databaseURL string) error {
	db, err := inspect(ctx, databaseURL)
	if err != nil {
		return err
	}
	program, err := postgres.ClientFor("pg_dump", db.major)
	if err != nil {
		return err
	}
	cmd := db.command(ctx, program, "--format=custom", "--compress=1")
	cmd.Stdout = w
	return run(cmd)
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
