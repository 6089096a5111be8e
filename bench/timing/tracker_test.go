//go:build linux

package timing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/testbed"
)

// A jira stands in for a tracker that answers at once. Only its last issue has a patch.
type jira struct {
	url string
	// attachment is the patch's id, so raising it uploads a new revision.
	attachment, comments atomic.Int64
}

func startJira(b *testing.B, issues int, patch []byte) *jira {
	j, mux := &jira{}, http.NewServeMux()
	issue := func(number int) string {
		attachments := ""
		if number == issues {
			attachments = fmt.Sprintf(`{"id": "%d", "filename": "KEY-%d.patch", "size": %d}`, j.attachment.Load(), number, len(patch))
		}
		return fmt.Sprintf(`{"key": "KEY-%d", "fields": {"summary": "Go faster", "attachment": [%s]}}`, number, attachments)
	}
	answer := func(pattern string, reply func(*http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(reply(r))) })
	}
	answer("GET /rest/api/2/myself", func(*http.Request) string { return `{"key": "patchbench"}` })
	answer("GET /rest/api/2/search", func(r *http.Request) string {
		start, _ := strconv.Atoi(r.FormValue("startAt")) // absent on the first page
		var page []string
		for i := start; i < min(start+100, issues); i++ {
			page = append(page, issue(i+1))
		}
		return fmt.Sprintf(`{"startAt": %d, "total": %d, "issues": [%s]}`, start, issues, strings.Join(page, ","))
	})
	answer("GET /rest/api/2/issue/{key}", func(*http.Request) string { return issue(issues) })
	answer("GET /secure/attachment/", func(*http.Request) string { return string(patch) })
	answer("GET /rest/api/2/issue/{key}/comment", func(*http.Request) string { return `{}` })
	answer("POST /rest/api/2/issue/{key}/comment", func(*http.Request) string { return fmt.Sprintf(`{"id": "%d"}`, j.comments.Add(1)) })
	server := httptest.NewServer(mux)
	b.Cleanup(server.Close)
	j.url = server.URL
	return j
}

// timeTracker reports the time from a poll until the patch is queued, and from the report until its comment is posted.
func (s site) timeTracker(b *testing.B) {
	j := startJira(b, s.issues, s.patch(b).Patch)
	var pickUp, delivery time.Duration
	for b.Loop() {
		revision, started := j.attachment.Add(1), time.Now()
		// Connecting polls at once.
		s.Must("project", "connect", "timed", string(model.Jira), "--url", j.url, "--jql", "project = KEY", "--tracker-token", "token")
		var id int64
		testbed.Eventually(b, "the comparison", func() bool {
			id = testbed.Query[int64](b, s.DatabaseURL, `SELECT coalesce(max(id), 0) FROM comparisons WHERE state = 'queued'`)
			return id != 0
		})
		pickUp += time.Since(started)
		s.finish(b, id)
		started = time.Now()
		testbed.Eventually(b, "the comment", func() bool { return j.comments.Load() == revision })
		delivery += time.Since(started)
	}
	b.ReportMetric(float64(pickUp.Milliseconds())/float64(b.N), "pick-up-ms")
	b.ReportMetric(float64(delivery.Milliseconds())/float64(b.N), "delivery-ms")
	s.Must("project", "disconnect", "timed", string(model.Jira))
}
