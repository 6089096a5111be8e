package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func shell(script string) Command {
	return Command{Args: []string{"sh", "-c", script}, Dir: "/", Timeout: time.Minute}
}

func TestLimits(t *testing.T) {
	memfd := strconv.Itoa(unix.SYS_MEMFD_CREATE)
	for name, script := range map[string]string{
		// Each child stays under the limit. Together they do not.
		"memory": `for i in 1 2 3 4; do sh -c 'x=$(head -c 30000000 /dev/zero | tr "\0" x); sleep 50; echo $x' & done; wait`,
		// No process has these mapped.
		"memory in files":    `perl -e 'my $name = ""; open($f[$_], ">&=", syscall(` + memfd + `, $name, 0)), syswrite($f[$_], "x" x 1e7) for 1..20; sleep 50'`,
		"memory in segments": `perl -e 'shmwrite(shmget(0, 1e7, 0600), "x", 0, 1e7) for 1..20; sleep 50'`,
		"process":            `for i in $(seq 60); do sleep 50 & done; wait`,
		"disk":               `for i in $(seq 100); do head -c 1000000 /dev/zero >/tmp/$i; head -c 1000000 /dev/zero >/dev/shm/m$i; done; sleep 50`,
		"output":             `head -c 20000000 /dev/zero; sleep 50`,
		"time":               `sleep 50`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			what := strings.Fields(name)[0]
			box := Box{Confined: true, Scratch: t.TempDir(), Limits: Limits{Memory: 100 << 20, Tasks: 50, Disk: 20 << 20, Output: 10 << 20}}
			if what != "process" {
				box.Limits.Tasks = 0
			}
			command := shell(script)
			if what == "time" {
				command.Timeout = time.Second
			}
			_, err := box.Run(t.Context(), command)
			if limit, ok := errors.AsType[*LimitError](err); !ok || limit.What != what {
				t.Errorf("got %v, want the %s limit", err, what)
			}
		})
	}
}

func TestCancelEndsChildrenAndRemovesTheirFiles(t *testing.T) {
	for _, confined := range []bool{false, true} {
		box := Box{Confined: confined, Scratch: t.TempDir()}
		ctx, cancel := context.WithCancel(t.Context())
		marker := filepath.Base(box.Scratch) + filepath.Base(filepath.Dir(box.Scratch))
		p, err := box.Start(ctx, shell(`sh -c 'touch $TMPDIR/ready; sleep 50; : `+marker+`' & wait`))
		if err != nil {
			t.Fatal(err)
		}
		ready := func() []string {
			found, _ := filepath.Glob(box.Scratch + "/*/ready")
			return found
		}
		for len(ready()) == 0 && !p.Ended() {
			time.Sleep(10 * time.Millisecond)
		}
		p.Pause()
		cancel()
		if err := p.Wait(); !errors.Is(err, context.Canceled) || len(ready()) > 0 {
			t.Errorf("confined=%t: got %v, and %v is left", confined, err, ready())
		}
		for deadline := time.Now().Add(30 * time.Second); isRunning(marker); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("confined=%t: the child is still running", confined)
			}
		}
	}
}

func isRunning(marker string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if command, _ := os.ReadFile(path); strings.Contains(string(command), marker) {
			return true
		}
	}
	return false
}

func TestProbeSaysHowToGetASandbox(t *testing.T) {
	if err := Probe(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", t.TempDir())
	if err := Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "apt-get install bubblewrap") {
		t.Errorf("without bubblewrap: %v", err)
	}
}
