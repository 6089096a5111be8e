package main

import (
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/schedcore/patches"
)

const (
	edited    = sourceDir + "/edited.txt"
	added     = sourceDir + "/added.txt"
	onlyPatch = patches.Dir + "/KEY-1.001.patch"
)

func write(t *testing.T, r repo, name, content string) {
	check(t, os.MkdirAll(path.Dir(path.Join(r.dir, name)), 0o755))
	check(t, os.WriteFile(path.Join(r.dir, name), []byte(content), 0o644))
}

// newProject returns a clone whose one patch turns "slow" into "fast" and adds a file.
func newProject(t *testing.T) repo {
	origin := repo{dir: t.TempDir()}
	must(origin.git("", "init"))(t)
	write(t, origin, "go.mod", "")
	write(t, origin, "go.sum", "")
	write(t, origin, edited, "top\nmiddle\nslow\n")
	before := must(origin.snapshot())(t)
	write(t, origin, edited, "top\nmiddle\nfast\n")
	write(t, origin, added, "new\n")
	after := must(origin.snapshot())(t)
	write(t, origin, patches.Dir+"/series", path.Base(onlyPatch)+"\n")
	check(t, origin.rewrite(origin.dir, patches.Patch{Name: path.Base(onlyPatch), Description: "Subject: Hurry\n\n"}, before, after))
	must(origin.snapshot())(t)
	must(origin.git("", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Start"))(t)
	clone := repo{dir: t.TempDir()}
	must(clone.git("", "clone", "--no-local", origin.dir, "."))(t)
	return clone
}

func expectStartingTree(t *testing.T, project repo, want string) {
	must(project.git("", "apply", "--reverse", onlyPatch))(t)
	if got := string(must(os.ReadFile(path.Join(project.dir, edited)))(t)); got != want {
		t.Errorf("the starting tree has %q, want %q", got, want)
	}
	series, _, err := patches.Read(os.DirFS(project.dir))
	check(t, err)
	if p := series[0]; !strings.HasPrefix(p.Description, "Subject: Hurry") {
		t.Errorf("the description became %q", p.Description)
	}
}

func TestAnEditIsCarriedBack(t *testing.T) {
	project := newProject(t)
	write(t, project, added, "newer\n")
	for _, top := range []string{"first edit", "second edit"} {
		write(t, project, edited, top+"\nmiddle\nfast\n")
		check(t, refresh(project, "", "", io.Discard))
	}
	expectStartingTree(t, project, "second edit\nmiddle\nslow\n")
}

func TestAConflictStopsUntilItIsResolved(t *testing.T) {
	project := newProject(t)
	write(t, project, edited, "top\nmiddle\nfaster\n")
	var dir string
	for range 2 {
		err := refresh(project, "", dir, io.Discard)
		stopped, ok := errors.AsType[*stop](err)
		if !ok {
			t.Fatalf("got %v, want a stop", err)
		}
		dir = stopped.dir
	}
	write(t, repo{dir: dir}, edited, "top\nmiddle\nslower\n")
	check(t, refresh(project, "", dir, io.Discard))
	expectStartingTree(t, project, "top\nmiddle\nslower\n")
}
