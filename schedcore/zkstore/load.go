package zkstore

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"
)

// AppState is an application with its attempts, in order of number.
type AppState struct {
	App
	Attempts []Attempt
}

// LoadState returns every stored application, in order of id. A corrupt record
// fails the load, with an error that names its znode. The result is consistent
// if nobody writes meanwhile, as is so just after [Store.Activate].
func (s *Store) LoadState() ([]AppState, error) { return s.load(s.readInBatches) }

func (s *Store) load(read func(appNodes []string, apps []AppState) error) ([]AppState, error) {
	names, _, err := s.conn.Children(s.appRoot)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil // no store was ever activated here
	} else if err != nil {
		return nil, at(s.appRoot, err)
	}
	appNodes := pathsOf(s.appRoot, names, appPrefix)
	apps := make([]AppState, len(appNodes))
	if err := read(appNodes, apps); err != nil {
		return nil, err
	}
	slices.SortFunc(apps, func(a, b AppState) int {
		return cmp.Or(cmp.Compare(a.ID.Cluster, b.ID.Cluster), cmp.Compare(a.ID.Sequence, b.ID.Sequence))
	})
	for _, app := range apps {
		slices.SortFunc(app.Attempts, func(a, b Attempt) int { return cmp.Compare(a.ID.Number, b.ID.Number) })
	}
	return apps, nil
}

// readInBatches reads the tree a level at a time, so no read waits for the one before.
func (s *Store) readInBatches(appNodes []string, apps []AppState) error {
	// Another member of the ensemble might not have seen this store's last write yet.
	reader, err := dialBatchReader(s.conn.Server())
	if err != nil {
		return at(s.appRoot, err)
	}
	defer reader.close()
	children, err := reader.children(appNodes)
	if err != nil {
		return err
	}
	most := len(appNodes)
	for _, names := range children {
		most += len(names)
	}
	znodes, records := make([]string, 0, most), make([]record, 0, most)
	for i, appNode := range appNodes {
		attemptNodes := pathsOf(appNode, children[i], attemptPrefix)
		apps[i].Attempts = make([]Attempt, len(attemptNodes))
		znodes = append(append(znodes, appNode), attemptNodes...)
		records = append(records, &apps[i].App)
		for j := range attemptNodes {
			records = append(records, &apps[i].Attempts[j])
		}
	}
	return reader.data(znodes, func(i int, data []byte) error { return decode(path.Base(znodes[i]), data, records[i]) })
}

// pathsOf returns the paths of those children whose names have the prefix.
func pathsOf(parent string, children []string, prefix string) []string {
	znodes := make([]string, 0, len(children))
	for _, name := range children {
		if strings.HasPrefix(name, prefix) {
			znodes = append(znodes, parent+"/"+name)
		}
	}
	return znodes
}
