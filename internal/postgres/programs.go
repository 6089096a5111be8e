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

// Program returns the path of one of Postgres's programs, such as pg_dump, in the newest installed version.
func Program(name string) (string, error) {
	dir, err := findPrograms(name, "")
	return filepath.Join(dir, name), err
}

// findPrograms returns the directory that holds program in the given major version, or in the newest if that is empty.
func findPrograms(program, major string) (string, error) {
	newest, newestDir := oldestMajor-1, ""
	for _, dir := range installations(program) {
		out, err := exec.Command(filepath.Join(dir, program), "--version").Output()
		match := majorVersion.FindSubmatch(out)
		if err != nil || match == nil {
			continue
		}
		if string(match[1]) == major {
			return dir, nil
		}
		if n, _ := strconv.Atoi(string(match[1])); n > newest {
			newest, newestDir = n, dir
		}
	}
	switch {
	case major != "":
		return "", fmt.Errorf("the data directory was made by Postgres %s, which is not installed: install that version", major)
	case newestDir == "":
		return "", fmt.Errorf("found no %s of Postgres %d or later: install it (apt install postgresql, or brew install postgresql@17), or pass --database-url", program, oldestMajor)
	}
	return newestDir, nil
}

func installations(program string) []string {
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
