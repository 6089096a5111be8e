package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const oldestMajor = 14

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// An installation is a directory of Postgres's programs.
type installation struct {
	dir   string
	major int
}

// Program returns the path of one of Postgres's programs, such as pg_restore, in the newest installed version.
func Program(name string) (string, error) {
	dir, err := findPrograms(name, "")
	return filepath.Join(dir, name), err
}

// ClientFor returns the path of a client such as pg_dump in the server's major
// version, or else in the nearest later one. An earlier one would refuse the server.
func ClientFor(name string, serverMajor int) (string, error) {
	for _, found := range installations(name) {
		if found.major >= serverMajor {
			return filepath.Join(found.dir, name), nil
		}
	}
	return "", fmt.Errorf("the database is Postgres %[1]d, and no %[2]s of that version or later is installed: "+
		"install it (apt install postgresql-client-%[1]d, or brew install postgresql@%[1]d)", serverMajor, name)
}

// findPrograms returns the directory that holds program in the given major version, or in the newest if that is empty.
func findPrograms(program, major string) (string, error) {
	newest := installation{major: oldestMajor - 1}
	for _, found := range installations(program) {
		if strconv.Itoa(found.major) == major {
			return found.dir, nil
		}
		if found.major > newest.major {
			newest = found
		}
	}
	switch {
	case major != "":
		return "", fmt.Errorf("the data directory was made by Postgres %s, which is not installed: install that version", major)
	case newest.dir == "":
		return "", fmt.Errorf("found no %s of Postgres %d or later: install it (apt install postgresql, or brew install postgresql@17), or pass --database-url", program, oldestMajor)
	}
	return newest.dir, nil
}

// installations lists those that have the program, oldest first.
func installations(program string) (all []installation) {
	for _, dir := range likelyDirs(program) {
		out, err := exec.Command(filepath.Join(dir, program), "--version").Output()
		if match := majorVersion.FindSubmatch(out); err == nil && match != nil {
			major, _ := strconv.Atoi(string(match[1])) // digits
			all = append(all, installation{dir, major})
		}
	}
	slices.SortStableFunc(all, func(a, b installation) int { return a.major - b.major })
	return all
}

func likelyDirs(program string) []string {
	var dirs []string
	if path, err := exec.LookPath(program); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin",
		"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin", "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		dirs = append(dirs, matches...)
	}
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		dirs = append(dirs, filepath.Join(prefix, "bin"))
	}
	return slices.Compact(dirs)
}
