//go:build linux

package timing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testbed"
)

// A size describes the inputs of one half of the benchmarks.
type size struct {
	name                                   string
	commits, files, patchLines, benchmarks int
}

var sizes = []size{
	{name: "small", commits: 10, files: 10, patchLines: 100, benchmarks: 20},
	{name: "large", commits: 20_000, files: 5000, patchLines: 10_000, benchmarks: 2000},
}

const linesPerFile = 50

// newRepo makes a module with a history on main, and a branch "change" that
// rewrites files. They are documents, so that nothing is measured and the time is all ours.
func newRepo(b *testing.B, s size) (repo testbed.Repo, patchFile string) {
	repo = testbed.NewRepo(b)
	var stream strings.Builder
	commit := func(branch, from string, firstFile, files, version int) {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter Test <test@example.com> %d +0000\ndata 5\nEdit\n%s", branch, 1_600_000_000+version, from)
		for file := firstFile; file < firstFile+files; file++ {
			fmt.Fprintf(&stream, "M 644 inline docs/%d/%d.md\ndata <<END\n", file/100, file)
			for line := range linesPerFile {
				fmt.Fprintf(&stream, "Line %d of document %d, in version %d.\n", line, file, version)
			}
			stream.WriteString("END\n")
		}
	}
	commit("main", "from refs/heads/main^0\n", 0, s.files, 0)
	for i := 1; i < s.commits; i++ {
		commit("main", "", i*s.files/s.commits, 1, i)
	}
	commit("change", "from refs/heads/main\n", 0, s.patchLines/2/linesPerFile, s.commits)
	load := repo.Command(b.Context(), "fast-import", "--quiet")
	load.Stdin, load.Stderr = strings.NewReader(stream.String()), os.Stderr
	testbed.Check(b, load.Run())
	repo.Git("reset", "--quiet", "--hard")
	return repo, writeFile(b, "change.patch", repo.Git("diff", "main", "change")+"\n")
}

// resultFiles returns an old and a new file of 20 samples a benchmark.
func resultFiles(b *testing.B, benchmarks int) (old, current string) {
	return writeFile(b, "old.txt", testbed.Results(1, benchmarks, 20)), writeFile(b, "new.txt", testbed.Results(2, benchmarks, 20))
}

func writeFile(b *testing.B, name, content string) string {
	path := filepath.Join(b.TempDir(), name)
	testbed.Check(b, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func build(b *testing.B) string {
	program, err := testbed.Build(b.TempDir())
	testbed.Check(b, err)
	return program
}
