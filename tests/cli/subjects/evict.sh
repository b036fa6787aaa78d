#!/bin/sh
# evict.sh COMMAND...: loads an audited redis with 300,000 keys, deletes 90% of them, and runs the
# command with the server's process ID as one more argument.
set -eu

ask() { redis-cli -s socket "$@"; }

tenure run --mode=audit --snapshot=/dev/null --summary=0 \
    redis-server --port 0 --unixsocket socket --save '' >redis.log &
server=$!
trap 'kill -KILL "$server"' EXIT
until [ "$(ask ping 2>/dev/null)" = PONG ]; do
    kill -0 "$server"
    sleep 0.02
done

seq 300000 | awk '{ printf "set key:%d %0250d\n", $1, $1 }' | ask --pipe
seq 300000 | awk '$1 % 10 { print "del key:" $1 }' | ask --pipe
"$@" "$server"
