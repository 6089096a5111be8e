package tracker

import (
	"context"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/model"
)

// Recognises reports whether a thread's key names, at the client's address, the very request
// or issue that the thread has followed. Numbers alone prove nothing: every repository has a
// request 1. It goes by the thread's revision, or by its comment, which has the marker.
func Recognises(ctx context.Context, client Client, t model.Thread, marker string) (bool, error) {
	same, err := hasRevision(ctx, client, t)
	if notFound(err) {
		return false, nil
	}
	if same || err != nil {
		return same, err
	}
	for c, err := range client.comments(ctx, t.Key) {
		if err != nil {
			return false, err
		}
		if c.id == t.CommentID && strings.Contains(c.body, marker) {
			return true, nil
		}
	}
	return false, nil
}

func hasRevision(ctx context.Context, client Client, t model.Thread) (bool, error) {
	if jira, ok := client.(*Jira); ok {
		issue, err := jira.Issue(ctx, t.Key)
		return slices.ContainsFunc(issue.Fields.Attachment, func(a Attachment) bool { return a.ID.String() == t.Revision }), err
	}
	request, err := client.(Forge).Request(ctx, t.Key)
	return request.Head == t.Revision, err
}
