package zkstore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/patchbench/patchbench/schedcore/zkstore"
	"github.com/patchbench/patchbench/schedcore/zkstore/zklocal"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func patiently(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	tb.Cleanup(cancel)
	return ctx
}

func dial(tb testing.TB, address, parent string) *zkstore.Store {
	store, err := zkstore.Dial(patiently(tb), address, parent)
	check(tb, err)
	tb.Cleanup(store.Close)
	return store
}

func activate(tb testing.TB, store *zkstore.Store) int {
	epoch, err := store.Activate()
	check(tb, err)
	return epoch
}

func load(tb testing.TB, store *zkstore.Store) []zkstore.AppState {
	apps, err := store.LoadState()
	check(tb, err)
	return apps
}

func appID(sequence int) zkstore.AppID { return zkstore.AppID{Cluster: 7, Sequence: sequence} }

func TestStore(t *testing.T) {
	server, err := zklocal.Start(patiently(t))
	check(t, err)
	defer func() { check(t, server.Stop()) }()
	for name, test := range map[string]func(t *testing.T, address string){
		"RoundTrip": testRoundTrip, "Fencing": testFencing, "BadRecords": testBadRecords,
	} {
		t.Run(name, func(t *testing.T) { test(t, server.Address) })
	}
}

func testRoundTrip(t *testing.T, address string) {
	store := dial(t, address, "/round/trip")
	if apps := load(t, store); len(apps) != 0 {
		t.Errorf("a new store holds %v", apps)
	}
	activate(t, store)
	var want []zkstore.AppState
	for i := range 250 {
		app := zkstore.AppState{App: zkstore.App{ID: appID(9900 + i)}, Attempts: make([]zkstore.Attempt, i%3)}
		check(t, store.SaveApp(app.App))
		for number := range app.Attempts {
			app.Attempts[number] = zkstore.Attempt{ID: zkstore.AttemptID{App: app.ID, Number: number}, ExitCode: i}
			check(t, store.SaveAttempt(app.Attempts[number]))
		}
		want = append(want, app)
	}
	want[1].Submission, want[1].Finished = []byte{0, 255}, time.Unix(1e9, 5).UTC()
	check(t, store.SaveApp(want[1].App))
	check(t, store.RemoveApp(want[2].ID))
	check(t, store.RemoveApp(want[2].ID))
	want = append(want[:2], want[3:]...)
	if got := load(t, dial(t, address, "/round/trip")); !reflect.DeepEqual(got, want) {
		t.Errorf("loaded %+v\nwant %+v", got, want)
	}
}

func testFencing(t *testing.T, address string) {
	old, successor := dial(t, address, "/fencing"), dial(t, address, "/fencing")
	oldEpoch := activate(t, old)
	check(t, old.SaveApp(zkstore.App{ID: appID(1), User: "before"}))
	standby := successor.SaveApp(zkstore.App{ID: appID(2)})
	if epoch := activate(t, successor); epoch <= oldEpoch {
		t.Errorf("epoch %d follows %d", epoch, oldEpoch)
	}
	for write, err := range map[string]error{
		"by a standby": standby,
		"create":       old.SaveAttempt(zkstore.Attempt{ID: zkstore.AttemptID{App: appID(1)}}),
		"replace":      old.SaveApp(zkstore.App{ID: appID(1), User: "after"}),
		"remove":       old.RemoveApp(appID(1)),
	} {
		if !errors.Is(err, zkstore.ErrFenced) {
			t.Errorf("%s: got %v, want ErrFenced", write, err)
		}
	}
	if apps := load(t, successor); len(apps) != 1 || apps[0].User != "before" || len(apps[0].Attempts) != 0 {
		t.Errorf("a fenced write got through: %+v", apps)
	}
	check(t, successor.RemoveApp(appID(1)))
}

func testBadRecords(t *testing.T, address string) {
	store := dial(t, address, "/bad")
	activate(t, store)
	attempt := zkstore.Attempt{ID: zkstore.AttemptID{App: appID(1), Number: 1}}
	refused(t, store.SaveAttempt(attempt), "its parent has not been saved")
	refused(t, store.SaveApp(zkstore.App{ID: appID(1), Submission: make([]byte, 1<<20)}), "at most 1000000")
	repair := func() {
		check(t, errors.Join(store.SaveApp(zkstore.App{ID: appID(1)}), store.SaveAttempt(attempt)))
	}
	repair()

	raw, _, err := zk.Connect([]string{address}, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	check(t, err)
	defer raw.Close()
	const app = "/bad/ZKRMStateRoot/RMAppRoot/application_7_0001"
	_, err = raw.Create(app+"/stranger", []byte("?"), 0, zk.WorldACL(zk.PermAll))
	check(t, err)
	for _, znode := range []string{app, app + "/appattempt_7_0001_000001"} {
		for _, data := range []string{"", `{"id":`, "null", `{"id":{"cluster":7,"sequence":2}}`} {
			_, err := raw.Set(znode, []byte(data), -1)
			check(t, err)
			_, err = store.LoadState()
			refused(t, err, fmt.Sprintf("znode %s: corrupt record", znode))
			repair()
		}
	}
	if apps := load(t, store); len(apps) != 1 || len(apps[0].Attempts) != 1 {
		t.Errorf("after repair, loaded %+v", apps)
	}

	const locked = app + "/appattempt_7_0001_000002"
	_, err = raw.Create(locked, nil, 0, zk.WorldACL(zk.PermWrite))
	check(t, err)
	_, err = store.LoadState()
	refused(t, err, fmt.Sprintf("znode %s: %v", locked, zk.ErrNoAuth))
}

func TestDialGivesUpOnASilentServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { check(t, listener.Close()) }()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = zkstore.Dial(ctx, listener.Addr().String(), "/silent")
	refused(t, err, "no answer from ZooKeeper at "+listener.Addr().String())
}
