#!/bin/sh
ask() { redis-cli -s socket "$@"; }

start() {
    redis-server --port 0 --unixsocket socket --save '' --enable-debug-command yes --logfile log &
    server=$!
    until [ "$(ask ping 2>/dev/null)" = PONG ]; do
        kill -0 "$server"
        sleep 0.02
    done
}

stop() {
    ask shutdown nosave
    wait "$server"
}

# The random keys differ from run to run, so they go to a database that is then emptied.
load() { redis-benchmark -s socket --dbnum 1 -q -n 10000 -P 16 -r 5000 -d 200 -t "$1" >/dev/null; }

start
seq 20000 | awk '{ print "hset hash" $1 % 97, $1, $1 * $1; print "zadd ranks", $1 % 1009, $1 }' |
    ask --pipe
load set,get,lpush,lpop,sadd,hset,zadd
ask bgsave
load set,incr,rpush,spop
until ask info persistence | grep -q rdb_bgsave_in_progress:0; do sleep 0.02; done
ask info persistence | grep rdb_last_bgsave_status:ok
ask -n 1 flushdb async
ask debug digest
stop

start
ask -n 1 flushdb
ask debug digest
stop
