package zkstore_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/patchbench/patchbench/schedcore/zkstore"
	"github.com/patchbench/patchbench/schedcore/zkstore/internal/sample"
)

const attemptsPerApp = 10

// BenchmarkLoadState loads applications of ten attempts each from the ZooKeeper
// at SCHEDCORE_ZOOKEEPER. It leaves them there for the next run.
func BenchmarkLoadState(b *testing.B) { benchmarkLoad(b, (*zkstore.Store).LoadState) }

// BenchmarkSerialWalk is the yardstick for BenchmarkLoadState.
func BenchmarkSerialWalk(b *testing.B) { benchmarkLoad(b, (*zkstore.Store).LoadSerially) }

func benchmarkLoad(b *testing.B, loadState func(*zkstore.Store) ([]zkstore.AppState, error)) {
	address := os.Getenv("SCHEDCORE_ZOOKEEPER")
	if address == "" {
		b.Skip("no ZooKeeper: set SCHEDCORE_ZOOKEEPER to its host:port")
	}
	for _, apps := range []int{10, 100, 1000} {
		b.Run(fmt.Sprintf("apps=%d", apps), func(b *testing.B) {
			store := dial(b, address, fmt.Sprintf("/schedcore-bench/apps-%d", apps))
			if sample.Check(load(b, store), apps, attemptsPerApp) != nil {
				activate(b, store)
				for index := range apps {
					check(b, sample.Save(store, index, attemptsPerApp))
				}
			}
			b.ReportAllocs()
			for b.Loop() {
				loaded, err := loadState(store)
				check(b, err)
				check(b, sample.Check(loaded, apps, attemptsPerApp))
			}
		})
	}
}
