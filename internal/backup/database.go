package backup

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A database is a server as Postgres's own programs reach it.
type database struct {
	address, password string
	major             int
	// settings names those that the server knows.
	settings []string
}

func inspect(ctx context.Context, databaseURL string) (db database, err error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return db, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return db, err
	}
	defer func() { _ = conn.Close(ctx) }()
	db.address, db.password = clientAddress(databaseURL), config.ConnConfig.Password
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, ARRAY(SELECT name FROM pg_settings)`).Scan(&db.major, &db.settings)
	return db, err
}

// clientKeys are the parameters that libpq takes. It refuses the others that
// a server's URL may have, such as pool_max_conns and search_path.
var clientKeys = []string{
	"host", "hostaddr", "port", "dbname", "user", "passfile", "service", "options", "application_name", "connect_timeout",
	"target_session_attrs", "channel_binding", "require_auth", "krbsrvname",
	"sslmode", "sslcert", "sslkey", "sslpassword", "sslrootcert", "sslsni", "sslnegotiation",
}

var keywordPair = regexp.MustCompile(`(\w+)\s*=\s*(?:'(?:[^'\\]|\\.)*'|(?:[^\s\\]|\\.)*)`)

// clientAddress rewrites a URL or a list of keywords for libpq. It leaves out
// the password, since other users can list a program's arguments.
func clientAddress(databaseURL string) string {
	u, err := url.Parse(databaseURL)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		var kept []string
		for _, pair := range keywordPair.FindAllStringSubmatch(databaseURL, -1) {
			if slices.Contains(clientKeys, pair[1]) {
				kept = append(kept, pair[0])
			}
		}
		return strings.Join(kept, " ")
	}
	query := u.Query()
	for key := range query {
		if !slices.Contains(clientKeys, key) {
			query.Del(key)
		}
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	if u.Path == "" {
		u.Path = "/" // or an address with no host would lose its slashes
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return u.String()
}

// command is a client program that connects to the database.
func (db database) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, append(args, "--no-password", "--dbname="+db.address)...)
	if db.password != "" {
		cmd.Env = append(os.Environ(), "PGPASSWORD="+db.password)
	}
	return cmd
}

func run(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %s (%w)", filepath.Base(cmd.Path), bytes.TrimSpace(stderr.Bytes()), err)
	}
	return nil
}
