packages: [./schedcore/...]

# The largest sizes take too long to set up in every round. Run them with go test -bench.
exclude:
  - '=10000'
  - '^LoadState/apps=1000$'
  - '^SerialWalk'

services:
  - name: ZooKeeper
    packages: [./schedcore/zkstore]
    run: exec sh schedcore/zkstore/zklocal/start.sh "$PORT" "$SERVICE_DIR"
    env: {SCHEDCORE_ZOOKEEPER: "127.0.0.1:$PORT"}
