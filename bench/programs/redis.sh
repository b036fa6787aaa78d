#!/bin/sh
# Loads a private redis-server, on a Unix socket, with pipelined writes.
set -eu

# shellcheck source=bench/programs/redis-start.sh
. "$(dirname "$0")/redis-start.sh"

redis-benchmark -s "$socket" -q -c 4 -P 100 -n 40000 -r 1000000 -d 200 \
    -t set,hset,sadd,zadd,lpush >/dev/null
echo "checksum $(redis-cli -s "$socket" llen mylist)"
redis-cli -s "$socket" flushall >/dev/null
redis-cli -s "$socket" shutdown nosave
wait "$server"
