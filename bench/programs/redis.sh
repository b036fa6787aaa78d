#!/bin/sh
# Loads a private redis-server, on a Unix socket, with pipelined writes.
set -eu

directory=$(mktemp -d)
socket=$directory/socket
redis-server --port 0 --unixsocket "$socket" --dir "$directory" --save '' >"$directory/log" &
server=$!
trap 'kill "$server" 2>/dev/null || :; rm -rf "$directory"' EXIT
trap 'exit 1' HUP INT TERM

# Only the server is being compared: the clients are the same in every column.
unset LD_PRELOAD
until [ -S "$socket" ] && redis-cli -s "$socket" ping >/dev/null 2>&1; do
    kill -0 "$server" 2>/dev/null || { cat "$directory/log" >&2; exit 1; }
    sleep 0.002
done

redis-benchmark -s "$socket" -q -c 4 -P 100 -n 40000 -r 1000000 -d 200 \
    -t set,hset,sadd,zadd,lpush >/dev/null
echo "checksum $(redis-cli -s "$socket" llen mylist)"
redis-cli -s "$socket" flushall >/dev/null
redis-cli -s "$socket" shutdown nosave
wait "$server"
