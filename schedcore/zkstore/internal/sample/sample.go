// Package sample makes the applications whose loading is measured.
package sample

import (
	"fmt"
	"time"

	"github.com/patchbench/patchbench/schedcore/zkstore"
)

// clusterStart is the one in Hadoop's TestZKRMStateStorePerf.
const clusterStart = 1352994193343

// ID returns the id of the application with that index.
func ID(index int) zkstore.AppID { return zkstore.AppID{Cluster: clusterStart, Sequence: index} }

// Save stores one application and its attempts.
func Save(store *zkstore.Store, index, attempts int) error {
	progress := zkstore.Progress{State: "RUNNING", Started: time.UnixMilli(clusterStart).UTC()}
	err := store.SaveApp(zkstore.App{ID: ID(index), User: "test", Queue: "root.default", Progress: progress})
	for number := 0; number < attempts && err == nil; number++ {
		err = store.SaveAttempt(zkstore.Attempt{
			ID: zkstore.AttemptID{App: ID(index), Number: number}, MasterNode: "node1", Progress: progress,
		})
	}
	return err
}

// Check reports whether a load returned all that was saved.
func Check(loaded []zkstore.AppState, apps, attempts int) error {
	if len(loaded) != apps {
		return fmt.Errorf("loaded %d applications, not %d", len(loaded), apps)
	}
	for _, app := range loaded {
		if len(app.Attempts) != attempts {
			return fmt.Errorf("loaded %d attempts of %s, not %d", len(app.Attempts), app.ID, attempts)
		}
	}
	return nil
}
