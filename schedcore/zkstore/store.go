// Package zkstore keeps a scheduler's applications in ZooKeeper, so that a
// standby can take over, after the ZKRMStateStore of Hadoop YARN.
//
// Each candidate calls [Dial]. The one that is to lead calls [Store.Activate],
// which fences off the one before it, and then [Store.LoadState]. From then on
// it saves each application and attempt as they change. A write that fails with
// [ErrFenced] means that another has taken over.
//
// The znodes are laid out as in YARN, but hold JSON:
//
//	<parent>/ZKRMStateRoot/EpochNode
//	<parent>/ZKRMStateRoot/RMAppRoot/application_<id>/appattempt_<id>
package zkstore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// ErrFenced is wrapped by a write from a store that is not the active one.
var ErrFenced = errors.New("this store is not the active one")

const sessionTimeout = 10 * time.Second

var openACL = zk.WorldACL(zk.PermAll)

// A Store is a connection to the state under one znode. It is safe for concurrent use.
type Store struct {
	conn               *zk.Conn
	epochNode, appRoot string
	epoch              atomic.Int32 // the version that Activate gave epochNode; 0 before
}

// Dial connects to the servers, given as "host:port,host:port", and keeps trying
// until ctx ends. The parent is a znode such as "/rmstore". Dial writes nothing.
func Dial(ctx context.Context, servers, parent string) (*Store, error) {
	if !path.IsAbs(parent) {
		return nil, fmt.Errorf("znode %q does not start with a slash", parent)
	}
	conn, err := connect(ctx, strings.Split(servers, ","))
	if err != nil {
		return nil, fmt.Errorf("no answer from ZooKeeper at %s: %w", servers, err)
	}
	root := path.Join(parent, "ZKRMStateRoot")
	return &Store{conn: conn, epochNode: root + "/EpochNode", appRoot: root + "/RMAppRoot"}, nil
}

// connect starts afresh when no session comes: a server that is still starting
// can accept a connection and never answer it, and the client would wait a minute.
func connect(ctx context.Context, servers []string) (*zk.Conn, error) {
	for patience := time.Second; ctx.Err() == nil; patience *= 2 {
		conn, events, err := zk.Connect(servers, sessionTimeout, zk.WithLogger(silent{}))
		if err != nil {
			return nil, err
		}
		attempt, cancel := context.WithTimeout(ctx, patience)
		for conn.State() != zk.StateHasSession && attempt.Err() == nil {
			select {
			case <-events:
			case <-attempt.Done():
			}
		}
		cancel()
		if conn.State() == zk.StateHasSession {
			return conn, nil
		}
		conn.Close()
	}
	return nil, ctx.Err()
}

// silent drops the client's log: whatever matters also comes back as an error.
type silent struct{}

func (silent) Printf(string, ...any) {}

// Close ends the connection.
func (s *Store) Close() { s.conn.Close() }

// Activate makes this store the only one that can write, and returns its epoch,
// which is larger than any before it.
func (s *Store) Activate() (epoch int, err error) {
	if err := errors.Join(s.ensure(s.appRoot), s.ensure(s.epochNode)); err != nil {
		return 0, err
	}
	stat, err := s.conn.Set(s.epochNode, nil, anyVersion)
	if err != nil {
		return 0, at(s.epochNode, err)
	}
	s.epoch.Store(stat.Version)
	return int(stat.Version), nil
}

const anyVersion = -1

func (s *Store) ensure(znode string) error {
	_, err := s.conn.Create(znode, nil, 0, openACL)
	if errors.Is(err, zk.ErrNoNode) && path.Dir(znode) != "/" {
		if err := s.ensure(path.Dir(znode)); err != nil {
			return err
		}
		_, err = s.conn.Create(znode, nil, 0, openACL)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return at(znode, err)
}

// SaveApp stores or replaces an application's record. Its attempts are saved apart.
func (s *Store) SaveApp(app App) error { return s.save(s.appNode(app.ID), app) }

// SaveAttempt stores or replaces an attempt of an application already saved.
func (s *Store) SaveAttempt(attempt Attempt) error {
	return s.save(s.appNode(attempt.ID.App)+"/"+attempt.ID.String(), attempt)
}

func (s *Store) save(znode string, r record) error {
	data, err := encode(r)
	if err != nil {
		return at(znode, err)
	}
	err = s.write(&zk.CreateRequest{Path: znode, Data: data, Acl: openACL})
	if errors.Is(err, zk.ErrNodeExists) {
		err = s.write(&zk.SetDataRequest{Path: znode, Data: data, Version: anyVersion})
	} else if errors.Is(err, zk.ErrNoNode) {
		err = fmt.Errorf("its parent has not been saved: %w", err)
	}
	return at(znode, err)
}

// RemoveApp deletes an application with its attempts, all or nothing. An
// application that is not stored is no error.
func (s *Store) RemoveApp(id AppID) error {
	znode := s.appNode(id)
	children, _, err := s.conn.Children(znode)
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	} else if err != nil {
		return at(znode, err)
	}
	var deletes []any
	for _, child := range children {
		deletes = append(deletes, &zk.DeleteRequest{Path: znode + "/" + child, Version: anyVersion})
	}
	return at(znode, s.write(append(deletes, &zk.DeleteRequest{Path: znode, Version: anyVersion})...))
}

// write applies the operations in one transaction, which the server refuses if
// any store has been activated since this one was.
func (s *Store) write(ops ...any) error {
	epoch := s.epoch.Load()
	if epoch == 0 {
		return ErrFenced
	}
	fence := &zk.CheckVersionRequest{Path: s.epochNode, Version: epoch}
	_, err := s.conn.Multi(append([]any{fence}, ops...)...)
	if errors.Is(err, zk.ErrBadVersion) { // only the fence names a version
		return ErrFenced
	}
	return err
}

func (s *Store) appNode(id AppID) string { return s.appRoot + "/" + id.String() }

// at prefixes an error, if there is one, with its znode.
func at(znode string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("znode %s: %w", znode, err)
}
