//go:build unix

package backup

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5"

	"github.com/patchbench/patchbench/internal/postgres"
	"github.com/patchbench/patchbench/internal/testbed"
)

var cluster testbed.Postgres

func TestMain(m *testing.M) { os.Exit(cluster.Run(m.Run)) }

// note would be changed by anything that took the data for part of the script.
const note = "SET transaction_timeout = 0;"

func databaseWithANote(t *testing.T) string {
	url := cluster.NewDatabase(t)
	testbed.Check(t, testbed.Exec(t, url, `CREATE TABLE notes AS SELECT '`+note+`' AS note`))
	return url
}

func restore(t *testing.T, file, url string) error {
	archive, err := Open(file)
	testbed.Check(t, err)
	defer archive.Close()
	return archive.Restore(t.Context(), url)
}

func wantNote(t *testing.T, url string) {
	t.Helper()
	if got := testbed.Query[string](t, url, `SELECT note FROM notes`); got != note {
		t.Errorf("the note is %q", got)
	}
}

func TestEveryFormOfAddressThatTheServerTakes(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]func(url string) string{
		"URL": func(url string) string {
			return url + "&pool_max_conns=4&default_query_exec_mode=exec&search_path=public&application_name=a+b"
		},
		"keywords": func(url string) string {
			config, err := pgx.ParseConfig(url)
			testbed.Check(t, err)
			return fmt.Sprintf("host='%s' port = 5432 user=%s pool_max_conns=4 password='a b' dbname=%s", config.Host, config.User, config.Database)
		},
	} {
		file, restored := filepath.Join(t.TempDir(), name), cluster.NewDatabase(t)
		testbed.Check(t, Write(t.Context(), file, form(databaseWithANote(t)), "key"))
		testbed.Check(t, restore(t, file, form(restored)))
		wantNote(t, restored)
	}
}

func TestNoPasswordIsInAnArgument(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"postgres://me:secret@db/bench?sslmode=require": "postgres://me@db/bench?sslmode=require",
		"postgresql://?password=secret&host=db":         "postgresql:///?host=db",
		`host=db password='se\' user=cret' user=me`:     "host=db user=me",
	} {
		if got := clientAddress(address); got != want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
	}
}

func TestTheClientFitsTheServer(t *testing.T) {
	newer := t.TempDir()
	testbed.Check(t, os.Mkdir(filepath.Join(newer, "bin"), 0o755))
	onlyAVersion := "#!/bin/sh\n[ \"$1\" = --version ] && echo 'pg_dump (PostgreSQL) 99.0'\n"
	testbed.Check(t, os.WriteFile(filepath.Join(newer, "bin", "pg_dump"), []byte(onlyAVersion), 0o755))
	t.Setenv("PATH", filepath.Join(newer, "bin")+":"+os.Getenv("PATH"))
	file, restored := filepath.Join(t.TempDir(), "backup.zip"), cluster.NewDatabase(t)
	testbed.Check(t, Write(t.Context(), file, databaseWithANote(t), "key"))
	testbed.Check(t, restore(t, file, restored))
	wantNote(t, restored)
}

func TestAScriptLosesOnlyTheSettingsThatTheServerLacks(t *testing.T) {
	t.Parallel()
	url := cluster.NewDatabase(t)
	db, err := inspect(t.Context(), url)
	testbed.Check(t, err)
	psql, err := postgres.Program("psql")
	testbed.Check(t, err)
	testbed.Check(t, db.load(t.Context(), psql, strings.NewReader(
		"SET transaction_timeout = 0;\nSET setting_of_the_future = 0;\nSET lock_timeout = 7;\n-- Name: notes; Type: TABLE\n"+
			"CREATE TABLE notes (note text, timeout text DEFAULT current_setting('lock_timeout'));\nCOPY notes (note) FROM stdin;\n"+note+"\n\\.\n")))
	wantNote(t, url)
	if got := testbed.Query[string](t, url, `SELECT timeout FROM notes`); got != "7ms" {
		t.Errorf("the script ran with a lock_timeout of %s", got)
	}
}

const madeByClient17 = "../../e2e/testdata/releases/schema-005-client-17.zip"

func TestADumpThatBreaksOffLeavesNothing(t *testing.T) {
	t.Parallel()
	whole, err := Open(madeByClient17)
	testbed.Check(t, err)
	defer whole.Close()
	dump, err := fs.ReadFile(whole.zip, dumpName)
	testbed.Check(t, err)
	url := cluster.NewDatabase(t)
	for _, length := range []int{0, 30, len(dump) / 4, len(dump) - 200} {
		file, err := os.Create(filepath.Join(t.TempDir(), "cut.zip"))
		testbed.Check(t, err)
		archive := zip.NewWriter(file)
		testbed.Check(t, errors.Join(archive.AddFS(fstest.MapFS{keyName: {}, dumpName: {Data: dump[:length]}}), archive.Close(), file.Close()))
		if err := restore(t, file.Name(), url); err == nil {
			t.Errorf("%d of %d bytes were restored", length, len(dump))
		}
		if n := testbed.Query[int](t, url, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); n > 0 {
			t.Fatalf("%d of %d bytes left %d tables", length, len(dump), n)
		}
	}
	testbed.Check(t, restore(t, madeByClient17, url))
	if err := restore(t, madeByClient17, url); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("a second restore got %v", err)
	}
}
