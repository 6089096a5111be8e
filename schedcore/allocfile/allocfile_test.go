package allocfile_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/patchbench/patchbench/schedcore"
	"github.com/patchbench/patchbench/schedcore/allocfile"
)

func parse(content string) (*allocfile.File, error) {
	return allocfile.Parse("f.xml", strings.NewReader(content), schedcore.NewDimensions())
}

// wrap puts the body on line 2.
func wrap(body string) string { return "<allocations>\n" + body + "\n</allocations>" }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var sample = schedcore.Allocations{
	Defaults: schedcore.QueueConfig{
		Policy: schedcore.DRF, MaxRunningApps: new(50), MaxAMShare: new(0.3),
		MinShareTimeout: new(time.Minute), FairShareTimeout: new(5 * time.Minute), FairShareThreshold: new(0.6),
	},
	Queues: map[string]schedcore.QueueConfig{
		"root.production":     {Weight: new(3.0), Min: schedcore.Resource{8192, 8}, MinShareTimeout: new(10 * time.Second)},
		"root.production.etl": {Policy: schedcore.FIFO, MaxRunningApps: new(2), MaxAMShare: new(-1.0)},
		"root.études": {
			Parent: true, Max: schedcore.Resource{65536, 32},
			FairShareTimeout: new(10 * time.Minute), FairShareThreshold: new(0.25),
		},
	},
	UserMaxApps: map[string]int{"reports": 1}, DefaultUserMaxApps: new(5),
}

func TestTheSampleReadsTheSameHoweverItIsSaved(t *testing.T) {
	clean, err := os.ReadFile("testdata/fair-scheduler.xml")
	check(t, err)
	for name, saved := range map[string]struct {
		encoding          encoding.Encoding
		declared, newline string
	}{
		"clean":        {encoding.Nop, "UTF-8", "\n"},
		"BOM and CRLF": {unicode.UTF8BOM, "utf-8", "\r\n"},
		"UTF-16 LE":    {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16", "\r\n"},
		"UTF-16 BE":    {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-8", "\n"},
		"Latin-1":      {charmap.ISO8859_1, "ISO-8859-1", "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.NewReplacer(`"?>`, `" encoding="`+saved.declared+`"?>`, "\n", saved.newline).Replace(string(clean))
			text, err := saved.encoding.NewEncoder().String(text)
			check(t, err)
			f, err := parse(text)
			check(t, err)
			if !reflect.DeepEqual(f.Allocations, sample) || len(f.Warnings) > 0 {
				t.Errorf("got %+v with warnings %q", f.Allocations, f.Warnings)
			}
		})
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for content, want := range map[string]string{
		"":                                "f.xml: there is no <allocations>",
		"<configuration/>":                "f.xml:1: the outermost element is <configuration>",
		"<allocations>\n<queue name='a'>": "f.xml:2: malformed XML: unexpected EOF",
		"<allocations/>\n<queue/>":        "f.xml:2: <queue> comes after the end",
		wrap("<queue/>"):                  "f.xml:2: a queue needs a name",
		wrap("<queue name='a.b'/>"):       `f.xml:2: a queue needs a name without dots, not "a.b"`,
		wrap("<user/>"):                   "f.xml:2: a user needs a name",
		wrap("<userMaxAppsDefault/>"):     `f.xml:2: <userMaxAppsDefault>: "" is not a whole number`,

		wrap("<queue name='a'/>\n<queue name='a'/>"):                             `f.xml:3: queue "root.a" is already defined on line 2`,
		wrap("<queue name='a'/>\n<queue name='root'/>"):                          "f.xml:3: a queue named root must be the only",
		wrap("<queue name='a'>\n<weight>1,5</weight></queue>"):                   `f.xml:3: <weight>: "1,5" is not a number`,
		wrap("<queue name='a'><minResources>2 gb</minResources></queue>"):        `f.xml:2: <minResources>: "2 gb" is not of the form`,
		wrap("<queue name='root'><schedulingMode>fifo</schedulingMode></queue>"): `f.xml:2: queue "root": the fifo policy is for leaf`,
		wrap("<queue name='a'><schedulingPolicy>drf</schedulingPolicy></queue>"): `f.xml:2: queue "root.a": drf needs its parent root`,
	} {
		if _, err := parse(content); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	f, err := parse(wrap(`<queue name="a"><minResources>2mb,1vcores</minResources><maxResources>1mb,1vcores</maxResources></queue>
		<queuePlacementPolicy/>`))
	check(t, err)
	want := []string{
		`f.xml:2: queue "root.a" has a minimum of memory-mb above its maximum`,
		"f.xml:3: <queuePlacementPolicy> is not supported here, and is ignored",
	}
	if !reflect.DeepEqual(f.Warnings, want) {
		t.Errorf("got %q, want %q", f.Warnings, want)
	}
}

func TestABadFileLeavesTheRunningConfiguration(t *testing.T) {
	s, err := schedcore.New(schedcore.SystemClock(), schedcore.DefaultConfig())
	check(t, err)
	_, err = s.AddNode(schedcore.NodeSpec{Name: "node", Capacity: schedcore.Resource{4096, 4}})
	check(t, err)
	_, err = s.Submit(schedcore.AppSpec{Name: "app", Queue: "a"})
	check(t, err)
	reloader := allocfile.Reloader{Path: filepath.Join(t.TempDir(), "f.xml")}
	for i, step := range []struct {
		body, err string
		applied   bool
		share     int64
	}{
		{"<queue name='a'><weight>3</weight></queue>", "", true, 3072},
		{"<queue name='a'><weight>3</weight></queue>", "", false, 3072},
		{"<queue name='a'><weight>1</weight>", "f.xml:3: malformed XML", false, 3072},
		{"<queue name='a' type='parent'/>", `f.xml:2: queue "root.a": it holds applications`, false, 3072},
		{"", "", true, 2048},
	} {
		check(t, os.WriteFile(reloader.Path, []byte(wrap(step.body)), 0o600))
		f, err := reloader.Poll(s)
		if (err != nil) != (step.err != "") || err != nil && !strings.Contains(err.Error(), step.err) {
			t.Errorf("step %d: got error %v, want %q", i, err, step.err)
		}
		if q, _ := s.Queue("root.a"); (f != nil) != step.applied || q.SteadyShare[schedcore.Memory] != step.share {
			t.Errorf("step %d: applied is %v and the share %v, want %+v", i, f != nil, q.SteadyShare, step)
		}
	}
}
