package testbed

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"mime/quotedprintable"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Savings are the ways in which Windows and editors save a text without changing its meaning.
var Savings = map[string]func(text string) string{
	"clean":        func(s string) string { return s },
	"CRLF":         crlf,
	"CR":           func(s string) string { return strings.ReplaceAll(crlf(s), "\r\n", "\r") },
	"BOM":          func(s string) string { return "\uFEFF" + s },
	"PowerShell":   func(s string) string { return utf16(unicode.LittleEndian, crlf(s)) },
	"UTF-16BE":     func(s string) string { return utf16(unicode.BigEndian, s) },
	"last newline": func(s string) string { return strings.TrimRight(s, "\n") },
}

// crlf makes the line ends uniform, as an editor does.
func crlf(s string) string { return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(s) }

func utf16(order unicode.Endianness, s string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s) // it can encode anything
	return encoded
}

// listingSettings make a comparison end at once, with the candidate's files and
// their checksums as the log of the compile check.
const listingSettings = `setup: 'grep -q old notes.txt || { find . -type f -exec cksum {} + | sort -k3; find . -type f -perm -100; false; }'` + "\n"

// A PatchForm is one way to send the change that a branch makes to main.
type PatchForm struct{ Branch, Content string }

// PatchForms adds two branches to a repository from [NewRepo], and returns their changes as people send them.
// The compile log of a comparison in that repository lists the candidate's files.
func PatchForms(t T, r Repo) map[string]PatchForm {
	t.Helper()
	base := Files{"notes.txt": "old\n-- a comment\n\nend\n", "sub/dos.txt": "one\r\ntwo\r\n", "sub/gone.txt": "gone\n"}
	change := Files{"notes.txt": "new\n\nend\n", "sub/dos.txt": "one\r\n2\r\n", "sub/gone.txt": Deleted, "sub/new.txt": "added\n"}
	r.Commit("Add files", base)
	r.Commit("Add more", Files{".patchbench.yaml": listingSettings, "old name.txt": "moves\n", "run.sh": "true\n", "z.bin": "\x00\x01"})
	r.Git("checkout", "--quiet", "-b", "text")
	r.Commit("Edit text", change)
	r.Git("checkout", "--quiet", "-b", "rich")
	Check(t, os.Chmod(filepath.Join(r.Dir, "run.sh"), 0o755))
	r.Commit("Do what only git can", Files{
		"old name.txt": Deleted, "sub/new name.txt": "moves\n", "z.bin": "\x00\x02", "é.txt": "no newline", "an empty file": "", "notes.txt": "newer\n\nend\n",
	})
	r.Git("checkout", "--quiet", "main")

	output := func(cmd *exec.Cmd) string {
		out, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 { // 1 means that files differ
			Check(t, err)
		}
		return string(out)
	}
	git := func(args ...string) string { return output(r.Command(t.Context(), args...)) }
	outside := t.TempDir()
	for _, side := range []string{"work/old", "work/new"} {
		Check(t, base.Write(filepath.Join(outside, side)))
	}
	Check(t, change.Write(filepath.Join(outside, "work/new")))
	diff := func(dir string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = filepath.Join(outside, dir), append(os.Environ(), "LC_ALL=C", "GIT_CONFIG_GLOBAL="+os.DevNull)
		return output(cmd)
	}

	rich, text := git("diff", "--binary", "main", "rich"), git("diff", "main", "text")
	forms := map[string]PatchForm{
		"no prefix":          {"rich", git("diff", "--binary", "--no-prefix", "main", "rich")},
		"other prefixes":     {"rich", git("diff", "--binary", "--src-prefix=x/", "--dst-prefix=y/", "main", "rich")},
		"series":             {"rich", git("format-patch", "--stdout", "--cover-letter", "main..rich")},
		"series with CRLF":   {"rich", crlf(git("format-patch", "--stdout", "main..rich"))},
		"attachments":        {"rich", git("format-patch", "--stdout", "--attach", "main..rich")},
		"gzip":               {"rich", zipped(rich)},
		"mail":               {"text", quotedMail(text)},
		"mail attachment":    {"rich", mailWithAttachment(rich)},
		"trimmed lines":      {"text", strings.ReplaceAll(text, "\n \n", "\n\n")},
		"diff -ruN":          {"text", diff("work", "diff", "-ruN", "old", "new")},
		"diff -ruN, CRLF":    {"text", crlf(diff("work", "diff", "-ruN", "old", "new"))},
		"diff from above":    {"text", diff(".", "diff", "-ruN", "work/old", "work/new")},
		"diff from inside":   {"text", diff("work/new", "diff", "-ruN", "../old", ".")},
		"diff from the old":  {"text", diff("work/old", "diff", "-ruN", ".", "../new/")},
		"diff by full paths": {"text", diff(".", "diff", "-ruN", outside+"/work/old", outside+"/work/new")},
		"no index":           {"text", diff("work", "git", "diff", "--no-index", "old", "new")},
		"svn":                {"text", svnPatch},
	}
	for name, save := range Savings {
		forms["git diff, "+name] = PatchForm{"rich", save(rich)}
	}
	return forms
}

var svnPatch = svnFile("notes.txt", "revision 1", "working copy", "@@ -1,4 +1,3 @@\n-old\n--- a comment\n+new\n \n end\n") +
	svnFile("sub/dos.txt", "revision 1", "working copy", "@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n") +
	svnFile("sub/gone.txt", "revision 1", "nonexistent", "@@ -1 +0,0 @@\n-gone\n") +
	svnFile("sub/new.txt", "nonexistent", "working copy", "@@ -0,0 +1 @@\n+added\n")

func svnFile(name, from, to, hunk string) string {
	return "Index: " + name + "\n" + strings.Repeat("=", 67) + "\n--- " + name + "\t(" + from + ")\n+++ " + name + "\t(" + to + ")\n" + hunk
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // to memory
	_ = w.Close()
	return b.String()
}

func quotedMail(text string) string {
	var b bytes.Buffer
	w := quotedprintable.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // to memory
	_ = w.Close()
	return crlf("From a@example.com Tue Jan  5 10:00:00 2021\nSubject: [PATCH] Edit text\nContent-Transfer-Encoding: quoted-printable\n\n") + b.String()
}

func mailWithAttachment(text string) string {
	return crlf("Subject: A patch\nContent-Type: multipart/mixed; boundary=cut\n\n--cut\nContent-Type: text/html\n\n<p>Attached.</p>\n" +
		"--cut\nContent-Type: text/x-patch\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte(text)) + "\n--cut--\n")
}

// A Refusal is a file that must be refused at once, and words that must be in the message.
type Refusal struct{ Content, Cause string }

// Refusals are files that are sent in place of a usable patch.
var Refusals = map[string]Refusal{
	"picture":             {"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "a picture"},
	"page":                {"<!DOCTYPE html><title>Sign in</title>", "an HTML page"},
	"page showing a diff": {"<html><pre>\n" + DocsPatch + "</pre></html>", "an HTML page"},
	"empty":               {"", "empty"},
	"prose":               {"Please see the attachment.\n", "no unified diff"},
	"colours":             {"\x1b[1mdiff --git a/x b/x\x1b[m\n", "colour codes"},
	"cut short":           {"--- a/README.md\n+++ b/README.md\n@@ -1,3 +1,3 @@\n-tiny\n", "damaged"},
	"cut gzip":            {zipped(DocsPatch)[:30], "gzip data is damaged"},
	"parent":              {newFile("b/../x"), "outside the repository"},
	"absolute":            {newFile("/x"), "outside the repository"},
	"absolute, by git":    {"diff --git /x /x\nnew file mode 100644\n" + newFile("/x"), "outside the repository"},
	"moved out":           {"diff --git a/README.md b/../x\nsimilarity index 100%\nrename from README.md\nrename to ../x\n", "outside the repository"},
	"in .git":             {newFile("b/.git/x"), "inside .git"},
	"in .GIT":             {newFile("b/sub/.GIT/x"), "inside .git"},
	"binary left out":     {"diff --git a/z b/z\nindex 1111111..2222222 100644\nBinary files a/z and b/z differ\n", "--binary"},
	"damaged header":      {"diff --git a/x b/x\nnew\u00a0file mode 100644\n" + newFile("b/x"), "damaged"},
	"parent of both":      {"--- old/../x\n+++ new/../x\n@@ -1 +1 @@\n-a\n+b\n", "outside the repository"},
	"no context":          {"--- a/README.md\n+++ b/README.md\n@@ -3,0 +4 @@\n+x\n", "-U0"},
	"submodule": {
		"diff --git a/m b/m\nindex 1111111..2222222 160000\n--- a/m\n+++ b/m\n@@ -1 +1 @@\n-Subproject commit 1111111\n+Subproject commit 2222222\n", "submodule",
	},
}

func newFile(name string) string { return "--- /dev/null\n+++ " + name + "\n@@ -0,0 +1 @@\n+x\n" }
