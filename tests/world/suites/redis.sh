#!/bin/bash
# Values, scripts and a background save, which the restarted server reads back.
# collect_every=1M
client() { redis-cli -p 6379 "$@"; }

start() {
    $UNDER redis-server --bind 127.0.0.1 --port 6379 --enable-debug-command local >&2 &
    server=$!
    until [[ $(client ping 2>&1) == PONG ]]; do kill -0 "$server" && sleep 0.1; done
}

start
client debug populate 100000 key 200
client eval 'for i = 1, 50000 do redis.call("rpush", "list", string.rep(i, 20)) end' 0
client bgsave
client eval 'return #table.concat(redis.call("lrange", "list", 0, -1))' 0
client debug digest
client shutdown save
wait "$server"
start
client debug digest
client shutdown nosave
wait "$server"
