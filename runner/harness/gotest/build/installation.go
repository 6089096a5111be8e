package build

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/patchbench/patchbench/runner/harness/gotest/hooks"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

// installation is the Go that builds a module. A go or toolchain line can make it another than the one on PATH.
type installation struct {
	version, goCommand string
	// env makes goCommand use this installation. toolEnv tells the compiler and
	// the linker, when we run them ourselves, what the go command would.
	env, toolEnv []string
	// overlay is the -overlay file that puts our hooks into package testing.
	overlay string
	// goFlags is GOFLAGS, wherever it was set.
	goFlags []string
}

// toolVariables are read by the tools from the environment alone, and not from the file of go env -w.
var toolVariables = []string{
	"GOOS", "GOARCH", "GOEXPERIMENT", "GOFIPS140",
	"GO386", "GOAMD64", "GOARM", "GOARM64", "GOMIPS", "GOMIPS64", "GOPPC64", "GORISCV64", "GOWASM",
}

// unfitToolchain starts the complaint about a Go that we cannot measure with.
const unfitToolchain = "patchbench cannot measure with "

// findInstallation asks the go command what it would build a module with. If that is of no use, the string says why.
func (s *Source) findInstallation(ctx context.Context, m *module) (in *installation, whyNot string, err error) {
	t := s.toolchain
	m.installation = &installation{goCommand: t.goCommand}
	var out bytes.Buffer
	query := slices.Concat([]string{"env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOFLAGS"}, toolVariables)
	if log, err := s.runCommand(ctx, t.downloading, m, query, &out); sandbox.IsFailure(err) {
		return nil, log + err.Error() + "\n", nil
	} else if err != nil {
		return nil, "", err
	}
	var env map[string]string
	if err := json.Unmarshal(out.Bytes(), &env); err != nil {
		return nil, "", fmt.Errorf("reading go env: %w", err)
	}
	in = &installation{version: env["GOVERSION"], goCommand: t.goCommand, goFlags: settings.SplitGoFlags(env["GOFLAGS"])}
	for _, name := range toolVariables {
		if env[name] != "" {
			in.toolEnv = append(in.toolEnv, name+"="+env[name])
		}
	}
	if version.IsValid(in.version) && version.Compare(in.version, oldestGo) < 0 {
		return nil, fmt.Sprintf("%s%s: it needs %s or later\n", unfitToolchain, in.version, oldestGo), nil
	}

	root := env["GOROOT"]
	dir := filepath.Join(t.hooksDir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(root+" "+in.version))))
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, "", err
	}
	// The go command refuses to overlay files in the module cache, where it keeps the toolchains that it downloads.
	if inside, err := filepath.Rel(env["GOMODCACHE"], root); err == nil && filepath.IsLocal(inside) {
		link := filepath.Join(dir, "goroot")
		if err := os.Symlink(root, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, "", err
		}
		root, in.goCommand = link, filepath.Join(link, "bin", "go")
		in.env = []string{"GOROOT=" + root, "GOTOOLCHAIN=local"}
	}
	if t.overlays[dir] == "" {
		if t.overlays[dir], err = hooks.Overlay(root, dir); errors.Is(err, hooks.ErrUnfit) {
			return nil, fmt.Sprintf("%s%s: %v\n", unfitToolchain, in.version, err), nil
		} else if err != nil {
			return nil, "", err
		}
	}
	in.overlay = t.overlays[dir]
	if own := in.flag("overlay"); own != "" {
		if in.overlay, err = s.mergeOverlays(m, own, in.overlay); err != nil {
			return nil, fmt.Sprintf("reading the -overlay of GOFLAGS: %v\n", err), nil
		}
	}
	return in, "", nil
}

// mergeOverlays writes one file for the project's overlay and ours, since the go command takes only one.
func (s *Source) mergeOverlays(m *module, own, ours string) (merged string, err error) {
	var contents [2][]byte
	if filepath.IsAbs(own) && !s.toolchain.using.Confined {
		contents[0], err = os.ReadFile(own)
	} else {
		contents[0], err = s.ReadFile(path.Join(m.dir, own))
	}
	if err == nil {
		contents[1], err = os.ReadFile(ours)
	}
	var overlay struct{ Replace map[string]string }
	if err = cmp.Or(err, json.Unmarshal(contents[0], &overlay), json.Unmarshal(contents[1], &overlay)); err != nil {
		return "", err
	}
	content, _ := json.Marshal(overlay) // it holds only strings
	merged = filepath.Join(filepath.Dir(ours), fmt.Sprintf("%.8x.json", sha256.Sum256(content)))
	if _, err := os.Stat(merged); err == nil { // the other side may be reading it
		return merged, nil
	}
	return merged, os.WriteFile(merged, content, 0o644)
}

// flag returns the value that GOFLAGS gives a flag, which one of ours would replace.
func (in *installation) flag(name string) (value string) {
	for _, flag := range in.goFlags {
		if rest, found := strings.CutPrefix(strings.TrimLeft(flag, "-"), name+"="); found {
			value = rest
		}
	}
	return value
}

// GoVersion is the version of Go that builds the package.
func (p *Package) GoVersion() string { return p.module.version }

// DroppedFlags lists the test flags in GOFLAGS that test binaries do not get.
func (s *Source) DroppedFlags() (flags []string) {
	for m := range byModule(s.Sorted()) {
		_, dropped := settings.TestFlags(m.goFlags)
		flags = append(flags, dropped...)
	}
	return slices.Compact(slices.Sorted(slices.Values(flags)))
}

// Versions are the go and toolchain lines of a file, and the Go that was used under it.
type Versions struct{ Go, Toolchain, Used string }

// ToolchainIn reads a go.mod or a go.work. The answer is empty if the file chooses no package's toolchain.
func (s *Source) ToolchainIn(name string) (v Versions) {
	data, _ := s.ReadFile(name)
	file, err := modfile.ParseLax(name, data, nil)
	if err != nil {
		return v // the go command explains it
	}
	for m := range byModule(s.Sorted()) {
		if m.workspace == s.Path(name) || m.workspace == "off" && path.Join(m.dir, "go.mod") == name {
			v.Used = m.version
		}
	}
	for _, statement := range file.Syntax.Stmt {
		if line, ok := statement.(*modfile.Line); ok && len(line.Token) == 2 {
			switch line.Token[0] {
			case "go":
				v.Go = line.Token[1]
			case "toolchain":
				v.Toolchain = line.Token[1]
			}
		}
	}
	return v
}
