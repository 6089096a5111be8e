//go:build linux

package timing

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
)

// A size describes the inputs of one half of the benchmarks.
type size struct {
	name                                   string
	commits, files, patchLines, benchmarks int
	// The report has so many profiles, each of so many stacks and frames.
	profiles, stacks, frames int
	// The database holds so many reports when it is backed up, and Jira so many issues.
	reports, issues int
}

var sizes = []size{
	{name: "small", commits: 10, files: 10, patchLines: 100, benchmarks: 20, profiles: 1, stacks: 20, frames: 8, reports: 10, issues: 10},
	{name: "large", commits: 20_000, files: 5000, patchLines: 10_000, benchmarks: 2000, profiles: 16, stacks: 400, frames: 32, reports: 20, issues: 2000},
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

// samples is how often each benchmark has run in a result file.
const samples = 20

func resultFiles(b *testing.B, text func(seed uint64) string) (old, current string) {
	return writeFile(b, "old.txt", text(1)), writeFile(b, "new.txt", text(2))
}

// profile makes up one of the row's time, whose stacks branch out from one root.
func profile(row report.Row, s size) report.Profile {
	random := rand.New(rand.NewPCG(1, 1))
	p := report.Profile{Package: row.Package, Name: row.Name, Unit: row.Unit}
	for range s.stacks {
		stack := report.Stack{Base: *row.Base * random.Float64() / float64(s.stacks), Candidate: *row.Base * random.Float64() / float64(s.stacks)}
		for depth := range s.frames {
			stack.Frames = append(stack.Frames, fmt.Sprintf("%s.(*Layer%d).step%d", row.Package, depth, random.IntN(1+depth/4)))
		}
		if p.Stacks = append(p.Stacks, stack); len(p.Functions) < 20 {
			p.Functions = append(p.Functions, report.FunctionCost{Name: stack.Frames[s.frames-1], Base: stack.Base, Candidate: stack.Candidate})
		}
	}
	for side := range p.Files {
		p.Files[side] = make([]byte, 4*s.stacks*s.frames)
		_, _ = rand.NewChaCha8([32]byte{byte(side)}).Read(p.Files[side]) // as dense as gzip; it never fails
	}
	return p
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
