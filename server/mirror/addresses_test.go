package mirror

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/testbed"
)

// Nothing is fetched here: sourceOf only chooses.
func TestWhereASubmoduleMayComeFrom(t *testing.T) {
	project, elsewhere := testbed.NewRepo(t), testbed.NewRepo(t).Dir
	project.Git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", elsewhere, "in")
	project.Git("clone", "--quiet", elsewhere, "unrelated")
	checkout, err := filepath.EvalSymlinks(project.Dir)
	testbed.Check(t, err)
	testbed.Check(t, os.Symlink(elsewhere, filepath.Join(checkout, "link")))

	const web, ssh = "https://git.test/team/app.git", "git@git.test:team/app.git"
	for _, c := range []struct {
		repo, path, address, want string
		signedIn                  bool
	}{
		{web, "sub", "../lib.git", "https://git.test/team/lib.git", false},
		{web, "sub", "git@git.test:other/lib.git", "https://git.test/other/lib.git", false},
		{web, "sub", "https://git.test:8443/other/lib", "https://git.test/other/lib", false},
		{"https://me:secret@git.test/team/app", "sub", "../lib", "https://git.test/team/lib", false},
		{ssh, "sub", "../lib.git", "https://git.test/team/lib.git", false},
		{web, "sub", "../../private/lib.git", "https://git.test/private/lib.git", true},
		{ssh, "sub", "https://git.test/private/lib", "git@git.test:private/lib", true},
		{web, "sub", "git@forks.test:a/lib.git", "https://forks.test/a/lib.git", false},
		{checkout, "in", "https://other.test/lib", filepath.Join(checkout, "in"), false},
		{checkout, "absent", "https://forks.test/a/lib", "https://forks.test/a/lib", false},

		{web, "sub", "https://git.test/private/%2e%2e/team/secrets", "", false},
		{web, "sub", "../../../../lib", "", false},
		{web, "sub", "https://other.test/private/lib", "", false},
		{web, "sub", "http://forks.test/a/lib", "", false},
		{web, "sub", "ext::sh -c true", "", false},
		{web, "sub", elsewhere, "", false},
		{web, "sub", "file://" + elsewhere, "", false},
		{checkout, "absent", elsewhere, "", false},
		{checkout, "unrelated", "../lib", "", false},
		{checkout, "link", "../lib", "", false},
		{checkout, "../" + filepath.Base(elsewhere), "../lib", "", false},
	} {
		m := New(t.TempDir(), model.Project{Repo: c.repo, ForkHosts: []string{"forks.test"}, PrivateModules: "git.test/private,other.test"}, "secret")
		got, err := m.sourceOf(t.Context(), superproject{path: c.path, address: resolveAddress(c.repo, c.address)}, m.repo)
		signedIn := got.address != "" && c.repo != checkout && !slices.Contains(got.repo.Env, "NETRC="+os.DevNull)
		if got.address != c.want || (err == nil) != (c.want != "") || signedIn != c.signedIn {
			t.Errorf("%s of %s: got %q (%v), with credentials %t; want %q", c.address, c.repo, got.address, err, signedIn, c.want)
		}
	}
}
