package zkstore

import "path"

// LoadSerially is LoadState with one blocking call at a time, as in YARN.
func (s *Store) LoadSerially() ([]AppState, error) { return s.load(s.readOneByOne) }

func (s *Store) readOneByOne(appNodes []string, apps []AppState) error {
	for i, appNode := range appNodes {
		if err := s.read(appNode, &apps[i].App); err != nil {
			return err
		}
		children, _, err := s.conn.Children(appNode)
		if err != nil {
			return at(appNode, err)
		}
		attemptNodes := pathsOf(appNode, children, attemptPrefix)
		apps[i].Attempts = make([]Attempt, len(attemptNodes))
		for j, attemptNode := range attemptNodes {
			if err := s.read(attemptNode, &apps[i].Attempts[j]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) read(znode string, r record) error {
	data, _, err := s.conn.Get(znode)
	if err == nil {
		err = decode(path.Base(znode), data, r)
	}
	return at(znode, err)
}
