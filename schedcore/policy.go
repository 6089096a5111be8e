package schedcore

import (
	"fmt"
	"strings"
)

// A Policy decides which member of a queue is offered a node first, and which
// dimensions the queue's fair share is divided in.
type Policy uint8

const (
	// Fair evens out memory by weight, after serving minimum shares.
	Fair Policy = iota + 1
	// DRF evens out each member's largest part of any one dimension.
	DRF
	// FIFO serves applications by priority, then in order of submission.
	FIFO
)

var policyNames = map[Policy]string{Fair: "fair", DRF: "drf", FIFO: "fifo"}

func (p Policy) String() string { return policyNames[p] }

// ParsePolicy reads "fair", "drf" or "fifo", in any case.
func ParsePolicy(name string) (Policy, error) {
	for policy, known := range policyNames {
		if strings.EqualFold(name, known) {
			return policy, nil
		}
	}
	return 0, fmt.Errorf("unknown policy %q: use fair, drf or fifo", name)
}

// divides reports whether the policy shares out dimension d.
func (p Policy) divides(d int) bool { return d == Memory || p == DRF }

// A schedulable is a member of a queue: a child queue or an application.
type schedulable interface {
	terms() *standing
	// usage is what the member holds now. The caller must not change it.
	usage() Resource
	// active reports whether the member is or holds a running application.
	active() bool
	// offer finds a use for the node, and leaves it to the caller to carry out.
	offer(*Node) (placement, bool)
	// victim picks a container to preempt, or returns nil.
	victim() *Container
}

// standing is what policies know of a member, besides its usage.
type standing struct {
	member schedulable // whose standing this is
	slot   int         // 1 + its index in the order of its queue; 0 when not there

	// seniority breaks ties, least first: applications by submission, queues by name.
	seniority uint64
	priority  int
	weight    float64
	min, max  Resource
	demand    Resource // as of the last update pass
	share     Resource // instantaneous fair share, as of the last update pass
}

func (s *standing) terms() *standing { return s }
