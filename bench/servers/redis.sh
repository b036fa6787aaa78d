#!/bin/sh
# redis.sh STEP [ARGUMENT...]: uses the redis whose socket is in $BENCH_SCRATCH.
set -eu

socket=$BENCH_SCRATCH/socket

ask() { redis-cli -s "$socket" "$@"; }

ready() { test "$(ask ping 2>&1)" = PONG; }

# write COUNT: that many pipelined writes to each kind of value, which are then dropped.
write() {
    redis-benchmark -s "$socket" --csv -c 4 -P 100 -n "$1" -r 1000000 -d 200 \
        -t set,hset,sadd,zadd,lpush | awk -F '"' '
        NR > 1 { seconds += 1 / $4; if ($14 > p99) p99 = $14 }
        END { print "rate=" int((NR - 1) / seconds), "p99=" p99 }'
    test "$(ask llen mylist)" = "$1"
    ask flushall >/dev/null
}

# Sets 300,000 keys and deletes a random 90%.
evict() {
    awk 'BEGIN {
        srand(1)
        for (i = 0; i < 300000; i++) printf "set key:%d %0" int(100 + rand() * 201) "d\n", i, i
        for (i = 0; i < 300000; i++) if (rand() < 0.9) print "del key:" i
    }' | ask --pipe >/dev/null
}

# save BENCH-HEAP SECONDS: evicts, and records memory after a quiet time, during BGSAVE with that of
# the child, and afterwards.
save() {
    server=$(ask info server | tr -d '\r' | sed -n 's/^process_id://p')
    evict
    sleep "$2"
    "$1" footprint quiet "$server"

    # The delay holds the child for long enough to be measured.
    ask config set rdb-key-save-delay 1 >/dev/null
    ask bgsave >/dev/null
    sleep 0.5
    "$1" footprint saving "$server" "$(tr -d ' ' <"/proc/$server/task/$server/children")"
    until ask info persistence | grep -q '^rdb_bgsave_in_progress:0'; do sleep 0.1; done
    ask info persistence | grep -q '^rdb_last_bgsave_status:ok'
    "$1" footprint saved "$server"

    # What the child wrote must be what the server holds. The next run must not load it.
    digest=$(ask debug digest)
    ask debug reload nosave >/dev/null
    test "$(ask debug digest)" = "$digest"
    rm "$BENCH_SCRATCH/dump.rdb"
}

# around LOAD SERVER...: the server's whole life, for a tool whose report at exit is to be timed.
around() {
    load=$1
    shift
    "$@" &
    unset LD_PRELOAD
    until ready; do
        kill -0 $!
        sleep 0.002
    done
    sh -c "$load" >/dev/null
    ask shutdown nosave
    wait $!
}

"$@"
