#!/bin/sh
# Usage: start.sh PORT DIR
# Becomes a throwaway ZooKeeper on 127.0.0.1:PORT that keeps its files in DIR.
set -eu
classpath=${ZOOKEEPER_CLASSPATH:-/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-nop.jar}
if [ -z "${ZOOKEEPER_CLASSPATH:-}" ] && [ ! -e /usr/share/java/zookeeper.jar ]; then
	echo "ZooKeeper is not installed: run 'apt-get install zookeeper', or set ZOOKEEPER_CLASSPATH to its jars" >&2
	exit 1
fi
cat >"$2/zoo.cfg" <<CONFIG
clientPortAddress=127.0.0.1
clientPort=$1
dataDir=$2
admin.enableServer=false
forceSync=no
preAllocSize=1024
CONFIG
exec java -Xmx512m -XX:+UseSerialGC -XX:-UsePerfData -cp "$classpath" \
	org.apache.zookeeper.server.ZooKeeperServerMain "$2/zoo.cfg"
