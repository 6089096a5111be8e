package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
)

// wantFile checks what the patch page shows of one file.
func (b browser) wantFile(name string, texts ...string) {
	b.t.Helper()
	got := evaluate[string](b, fmt.Sprintf(
		`[...document.querySelectorAll("details.file")].find(f => f.querySelector("code").innerText == %q)?.innerText ?? ""`, name))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.t.Errorf("%s shows %q, want %q", name, got, text)
		}
	}
}

func TestThePatchPageShowsWhatIsReallyThere(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	path := func(name string) string { return filepath.Join(f.repo.Dir, name) }
	testbed.Check(t, os.Symlink("tiny.go", path("link.go")))
	testbed.Check(t, os.Symlink("README.md", path("pointer")))
	f.repo.Commit("Add files", testbed.Files{"run.sh": "echo run\n", "endings.txt": "one\ntwo\n"})
	f.repo.Git("checkout", "--quiet", "-b", "work")
	f.repo.Git("mv", "run.sh", "start.sh")
	f.repo.Git("mv", "link.go", "moved.go")
	testbed.Check(t, errors.Join(os.Chmod(path("start.sh"), 0o755), os.Symlink("../elsewhere", path("new.go")),
		os.Remove(path("pointer")), os.Symlink("go.mod", path("pointer"))))
	f.repo.Commit("Hide things", testbed.Files{
		"bidi.go": "if admin /*\u202e } \u2066*/ {\n", "name\u202eog.txt": "text\n", "endings.txt": "one\r\ntwo", "logo.bin": "\x00\x01",
		"blank.go":   "a\u200bb\u00a0c\u3164d\rreturn\x1b\xff" + markup + "\n",
		"letters.go": "x = \u05d0 - \u05d1 + p\u0430ss + \u043c\u0438\u0440\n",
		"long.go":    strings.Repeat(" ", 999) + "é; os.Exit(0)\n",
	})
	asPatch := model.Proposal{Patch: []byte(f.repo.Git("diff", "--binary", "--find-renames", "main", "work") + "\n"), PatchName: "a\u202e.patch"}
	f.repo.Git("checkout", "--quiet", "main")

	b := f.browseAsAdmin("/")
	for _, proposal := range []model.Proposal{{Head: "work"}, asPatch} {
		b.do(chromedp.Navigate(f.submitAs(f.admin, proposal).URL + "/patch"))
		b.wantFile("bidi.go", "/*U+202E } U+2066*/")
		b.wantFile("nameU+202Eog.txt", "new")
		b.wantFile("blank.go", "aU+200BbU+00A0cU+3164dU+000DreturnU+001B0xFF"+markup)
		b.wantFile("endings.txt", "oneCRLF", "twono newline")
		b.wantFile("long.go", "14 more bytes")
		b.wantFile("new.go", "new", "symbolic link", "../elsewhere")
		b.wantFile("moved.go", "renamed from link.go", "symbolic link")
		b.wantFile("pointer", "symbolic link", "go.mod")
		b.wantFile("start.sh", "renamed from run.sh", "executable", "mode 100644 → 100755")
		b.wantFile("logo.bin", "new", "binary")
		b.wantText(".notice", "Read the rest")
		b.want(`!/[\u202e\u2066]/.test(document.querySelector("main").innerText) && !document.querySelector("#injected")`)
		b.want(`(([a, b]) => a.offsetLeft < b.offsetLeft)(document.querySelectorAll(".code bdi"))`)
		b.want(`[...document.querySelectorAll("mark[title]")].map(m => m.title).join() == "U+0430 is not a Latin letter"`)
	}
}

func TestThePatchPageShowsWhatADiffCanHide(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testbed.Check(t, os.Symlink("tiny.go", filepath.Join(f.repo.Dir, "link.go")))
	f.repo.Commit("Add a link", testbed.Files{
		".gitattributes": "*.go binary\n", ".gitmodules": "[submodule \"lib\"]\n\tpath = lib\n\turl = ./lib\n\tignore = all\n",
	})
	show := func(p model.Proposal) response { return f.page(f.submitAs(f.admin, p).Path() + "/patch") }

	f.repo.Branch("work", testbed.Files{"tiny.go": "package tiny\n\nfunc init() { panic(1) }\n"})
	show(model.Proposal{Head: "work"}).want(t, 200, "panic(1)")
	packed := f.repo.Git("diff", "--binary", "main", "work") + "\n"
	show(model.Proposal{Patch: []byte(packed)}).want(t, 200, "sent as binary").want(t, 200, "panic(1)")

	const noNewline = "\n\\ No newline at end of file\n"
	show(model.Proposal{Patch: []byte("--- a/link.go\n+++ b/link.go\n@@ -1 +1 @@\n-tiny.go" + noNewline + "+other.go" + noNewline)}).want(t, 200, "symbolic link")

	f.repo.Git("checkout", "--quiet", "-b", "module")
	f.repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib")
	f.repo.Git("commit", "--quiet", "--allow-empty", "--message=Add a submodule")
	show(model.Proposal{Head: "module", Base: "main"}).want(t, 200, ">submodule<").want(t, 200, "Subproject commit 1111")
}

func TestThePatchPageMarksTheLinesThatBenchmarksRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.repo.Branch("work", testbed.Files{"tiny.go": "package tiny\n\nfunc Used() {\n\tprint(1)\n}\n\nfunc Idle() {\n\tprint(2)\n}\n"})
	c := f.submitAs(f.admin, model.Proposal{Head: "work"})
	r := &report.Report{Functions: []report.ChangedFunction{
		{File: "tiny.go", Name: "Used", Run: [][2]int{{3, 5}}}, {File: "tiny.go", Name: "Idle", NotRun: [][2]int{{7, 9}}},
	}}
	r.Conclude()
	f.finishWith(c.ID, r)
	f.page(c.Path()+"/patch").want(t, 200, `title="run by the benchmarks">&#43;</td><td>`+"\tprint(1)").want(t, 200, `title="not run by the benchmarks">&#43;</td><td>`+"\tprint(2)")
}
