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

# sets LABEL COUNT: prints the longest wait among so many writes of random keys.
sets() {
    redis-benchmark -s "$socket" --csv -c 4 -P 32 -n "$2" -r 4000000 -d 400 -t set |
        awk -F '"' -v label="$1" 'NR == 2 { print "rate=" $4, label "=" $16 }'
}

# beside LABEL COMMAND...: the longest wait of any write while the command runs on the server.
beside() {
    label=$1
    shift
    server=$(ask info server | tr -d '\r' | sed -n 's/^process_id://p')
    touch "$BENCH_SCRATCH/busy"
    (
        trap 'rm "$BENCH_SCRATCH/busy"' EXIT
        sleep 0.1
        test "$TENURE_COLUMN" = jemalloc || "$@" "$server" >/dev/null
    ) &
    longest=$(while sets wait 300000 && test -e "$BENCH_SCRATCH/busy"; do :; done)
    wait $!
    echo "$label=$(echo "$longest" | sed 's/.*wait=//' | sort -n | tail -n 1)"
}

collect() { "$1" control "$2" collect; }

# operate TENURE: fills a gigabyte, and goes on writing through a collection and an inspection.
operate() {
    sets filling 2400000
    beside collecting collect "$1"
    beside inspecting "$1" inspect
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
