package demo

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbench/patchbench"
	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/testbed"
)

func TestEveryPatchButTheStaleOneAppliesToItsBase(t *testing.T) {
	data := t.TempDir()
	dir, submissions, err := Prepare(t.Context(), patchbench.Schedcore, data)
	testbed.Check(t, err)
	repo := git.Unattended(dir)

	var names, stale []string
	for _, s := range submissions {
		base := s.Base
		if base == "" {
			base = "main"
		}
		_, err := repo.Run(t.Context(), "checkout", "--quiet", base)
		testbed.Check(t, err)
		file := filepath.Join(t.TempDir(), s.PatchName)
		testbed.Check(t, os.WriteFile(file, s.Patch, 0o600))
		if _, err := repo.Run(t.Context(), "apply", "--check", file); err != nil {
			stale = append(stale, s.PatchName)
		}
		if names = append(names, s.PatchName); s.Title == "" || s.Issue == "" {
			t.Errorf("%s has no subject or no issue", s.PatchName)
		}
	}
	if !slices.Equal(stale, []string{"SCHED-6.001.patch"}) {
		t.Errorf("these do not apply: %v", stale)
	}
	if want := []string{"YARN-2768.001.patch", "YARN-5969.001.patch", "YARN-5483.001.patch", "YARN-5483.002.patch"}; !slices.Equal(names[:4], want) {
		t.Errorf("the order is %v", names)
	}

	_, err = repo.Run(t.Context(), "branch", "mine")
	testbed.Check(t, err)
	again, _, err := Prepare(t.Context(), patchbench.Schedcore, data)
	testbed.Check(t, err)
	if _, err := git.Unattended(again).Resolve(t.Context(), "mine"); err != nil {
		t.Errorf("a second start lost the user's branch: %v", err)
	}
}
