package runner_test

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

func TestAMissingSubmoduleOrLFSFileNeverDecidesTheVote(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("ab", 32) + "\nsize 12345\n"
	for name, c := range map[string]struct {
		base, change files
		// pins are the digits of the commits that base and head have for a submodule.
		pins    string
		vote    verdict.Vote
		missing string
	}{
		"moved submodule":   {nil, nil, "12", verdict.Abstain, "submodule sub"},
		"newly imported":    {nil, files{"s.go": "package m\n\nimport _ \"example.com/m/sub\"\n"}, "11", verdict.Abstain, "submodule sub"},
		"unused submodule":  {nil, files{"README.md": "m\n"}, "11", verdict.Pass, "submodule sub"},
		"data behind LFS":   {files{"testdata/input": pointer}, files{"README.md": "m\n"}, "", verdict.Abstain, "LFS file testdata/input"},
		"a picture in docs": {nil, files{"docs/logo.png": pointer}, "", verdict.Pass, ""},
	} {
		t.Run(name, func(t *testing.T) {
			request := newRequest(t, simple(c.base), nil)
			repo := testbed.RepoAt(t, request.Repo)
			commit := func(side int) string {
				repo.Git("add", "--all")
				if c.pins != "" {
					repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat(c.pins[side:side+1], 40)+",sub")
				}
				repo.Git("commit", "--allow-empty", "--message", "Change")
				return repo.Git("rev-parse", "HEAD")
			}
			request.Base = commit(0)
			repo.Write(c.change)
			request.Head, request.Repo = commit(1), repo.Clone("--bare").Dir

			if got := run(t, request); c.vote == verdict.Abstain {
				got.wantVote(c.vote, c.missing)
			} else if got.wantVote(c.vote, ""); c.missing != "" {
				got.wantCheck(report.Patch, verdict.Warn, c.missing)
			}
		})
	}
}
