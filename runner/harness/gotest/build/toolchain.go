// Package build finds a tree's Go packages and turns them into test binaries.
//
// A [Toolchain] loads a tree into a [Source]. [Reach] says which of its
// packages a change can affect, and [Source.Build] gives each a [Program] that
// links its tests again and again, each time with another code layout.
//
// Nothing here runs code from the tree, so these steps alone may write to the
// build and module caches.
package build

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

const (
	// buildTimeout bounds one go command.
	buildTimeout = 30 * time.Minute
	// oldestGo is the first that can vary code layouts.
	oldestGo = "go1.23"
)

// Config says how to build.
type Config struct {
	// Box is the starting point for every process: whether it is confined, its
	// scratch directory and its limits.
	Box sandbox.Box
	// CacheDir holds a confined toolchain's caches. An open one uses the user's.
	CacheDir string
	// SharedCacheDir, if set, keeps the compiled standard library for the confined toolchains of all projects.
	SharedCacheDir string
	// HooksDir is for our additions to package testing. Its path should be the same each time, for the build cache's sake.
	HooksDir string
	Tags     []string
	// Env is the project's environment, for builds and runs alike.
	Env []string
	// Flags are for every run of a test binary.
	Flags []settings.Flag
	// ModuleProxy is tried before the host's GOPROXY. PrivateModules are not
	// looked up in the checksum database. Only confined downloads see either.
	ModuleProxy, PrivateModules string
}

// Toolchain is the go command on PATH, with the surroundings of each kind of step.
type Toolchain struct {
	Version, OS, Arch string

	goCommand                    string
	tags                         string
	downloading, building, using sandbox.Box
	flags                        []settings.Flag
	// buildCache and standard are set only if it is confined.
	buildCache string
	standard   *standardCache

	// hooksDir has a directory for each installation, and overlays the file in each that is ready.
	hooksDir string
	overlays map[string]string
	mu       sync.Mutex
}

// hostSettings is what go env says.
type hostSettings struct {
	GOROOT, GOVERSION, GOOS, GOARCH, GOPROXY, GOSUMDB, GONOSUMDB string
}

// NewToolchain finds the go command and prepares its caches.
func NewToolchain(ctx context.Context, c Config) (*Toolchain, error) {
	query := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOVERSION", "GOOS", "GOARCH", "GOPROXY", "GOSUMDB", "GONOSUMDB")
	query.Dir = c.Box.Scratch
	out, err := query.Output()
	if err != nil {
		return nil, fmt.Errorf("patchbench needs the go command on PATH: %w", err)
	}
	var host hostSettings
	if err := json.Unmarshal(out, &host); err != nil {
		return nil, fmt.Errorf("reading go env: %w", err)
	}
	if version.IsValid(host.GOVERSION) && version.Compare(host.GOVERSION, oldestGo) < 0 {
		return nil, fmt.Errorf("patchbench needs Go 1.23 or later to vary code layouts, and found %s", host.GOVERSION)
	}
	t := &Toolchain{Version: host.GOVERSION, OS: host.GOOS, Arch: host.GOARCH, goCommand: query.Path, tags: strings.Join(c.Tags, ",")}
	t.flags, t.hooksDir, t.overlays = c.Flags, c.HooksDir, map[string]string{}
	if err := os.MkdirAll(t.hooksDir, 0o755); err != nil {
		return nil, err
	}
	t.using = c.Box.With(c.Env...)
	t.building, t.downloading = t.using, t.using
	if c.Box.Confined {
		err = t.confine(c, host)
	}
	return t, err
}

func (t *Toolchain) confine(c Config, host hostSettings) error {
	root, err := filepath.EvalSymlinks(host.GOROOT)
	if err != nil {
		return err
	}
	buildCache, modules := filepath.Join(c.CacheDir, "go-build"), filepath.Join(c.CacheDir, "go-path")
	if err := cmp.Or(c.Box.MakeDir(buildCache), c.Box.MakeDir(modules)); err != nil {
		return err
	}
	t.goCommand, t.buildCache = filepath.Join(root, "bin", "go"), buildCache
	ours := []string{"PATH=" + filepath.Dir(t.goCommand) + ":/usr/local/bin:/usr/bin:/bin", "GOROOT=" + root, "GOENV=off", "GOTOOLCHAIN=local", "GOVCS=*:off", "GOPROXY=off"}
	if c.SharedCacheDir != "" {
		dir := filepath.Join(c.SharedCacheDir, "go-build")
		t.standard = &standardCache{dir: dir, goRoot: root, goCommand: t.goCommand, box: c.Box.With(ours...).With("GOCACHE=" + dir)}
		t.standard.box.ReadOnly, t.standard.box.Writable = []string{root}, []string{dir}
		if err := c.Box.MakeDir(dir); err != nil {
			return err
		}
	}

	// The project's variables come first, so that they cannot undo ours.
	t.using = t.using.With(ours...).With("GOPATH=" + modules)
	t.using.ReadOnly = []string{root, modules}

	t.building = t.using.With("GOCACHE=" + buildCache)
	t.building.ReadOnly, t.building.Writable = []string{root, modules, t.hooksDir}, []string{buildCache}

	// "direct" would let a patch's go.mod choose the hosts that we talk to.
	proxies := slices.DeleteFunc(splitProxies(c.ModuleProxy+","+host.GOPROXY), func(proxy string) bool { return proxy == "direct" })
	t.downloading = t.building.With("GOPROXY="+strings.Join(append(proxies, "off"), ","), "GOPRIVATE=", "GONOPROXY=none",
		"GOSUMDB="+host.GOSUMDB, "GONOSUMDB="+host.GONOSUMDB+","+c.PrivateModules)
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"} {
		t.downloading = t.downloading.With(name + "=" + os.Getenv(name))
	}
	t.downloading.Online, t.downloading.ReadOnly, t.downloading.Writable = true, []string{root}, []string{buildCache, modules}
	// Only the host's own setting may open a directory of the host.
	for _, proxy := range splitProxies(host.GOPROXY) {
		dir, isLocal := strings.CutPrefix(proxy, "file://")
		if _, err := os.Stat(dir); isLocal && err == nil {
			t.downloading.ReadOnly = append(t.downloading.ReadOnly, dir)
		}
	}
	return nil
}

func splitProxies(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '|' })
}

// goCall is one run of the go command in a module.
type goCall struct {
	box    sandbox.Box
	module *module
	verb   string
	args   []string
	// stdout, if set, keeps the command's answer apart from its log.
	stdout *bytes.Buffer
}

// runGo runs one of the verbs that take build flags.
func (s *Source) runGo(ctx context.Context, call goCall) (log string, err error) {
	box, command := s.goCommand(call)
	return box.Run(ctx, command)
}

func (s *Source) goCommand(call goCall) (sandbox.Box, sandbox.Command) {
	args := []string{call.verb, "-buildvcs=false"}
	if tags := s.toolchain.tags; tags != "" {
		args = append(args, "-tags="+tags)
	}
	return s.command(call.box, call.module, append(args, call.args...), call.stdout)
}

func (s *Source) runCommand(ctx context.Context, box sandbox.Box, m *module, args []string, stdout *bytes.Buffer) (log string, err error) {
	box, command := s.command(box, m, args, stdout)
	return box.Run(ctx, command)
}

func (s *Source) command(box sandbox.Box, m *module, args []string, stdout *bytes.Buffer) (sandbox.Box, sandbox.Command) {
	box = box.With(m.env...).With("GOWORK=" + m.workspace)
	box.ReadOnly = append(slices.Clip(box.ReadOnly), s.Dir)
	command := sandbox.Command{Args: append([]string{m.goCommand}, args...), Dir: s.Path(m.dir), Timeout: buildTimeout}
	if stdout != nil {
		command.Stdout = stdout
	}
	return box, command
}
