package gotest

import "testing"

func TestSelectionNarrowsToOneTopLevelBenchmark(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                    "^BenchmarkSort$",
		"Sort/n=10$":          "^BenchmarkSort$/n=10$",
		"Hash|Sort/a|rt/b/c":  "^BenchmarkSort$/a|^BenchmarkSort$/b/c",
		`(Hash|Sort)/[/|]\/x`: `^BenchmarkSort$/[/|]\/x`,
		"Hash/Sort":           "",
	} {
		s, err := NewSelection(pattern, nil)
		if got := s.within("BenchmarkSort"); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", pattern, got, err, want)
		}
	}
	if _, err := NewSelection("Sort/(", nil); err == nil {
		t.Error("an unclosed parenthesis was accepted")
	}
}
