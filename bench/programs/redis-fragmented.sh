#!/bin/sh
# redis-fragmented.sh BENCH-HEAP SECONDS: loads redis with 300,000 keys and deletes a random 90%.
# Records its memory after a quiet time, during BGSAVE with that of the child, and afterwards.
set -eu

measure=$1 quiet_seconds=$2
# The delay holds the child for long enough to be measured.
set -- --rdb-key-save-delay 1 --enable-debug-command local
# shellcheck source=bench/programs/redis-start.sh
. "$(dirname "$0")/redis-start.sh"

ask() { redis-cli -s "$socket" "$@"; }

awk 'BEGIN {
    srand(1)
    for (i = 0; i < 300000; i++) printf "set key:%d %0" int(100 + rand() * 201) "d\n", i, i
    for (i = 0; i < 300000; i++) if (rand() < 0.9) print "del key:" i
}' | ask --pipe >/dev/null
sleep "$quiet_seconds"
"$measure" footprint quiet "$server"

ask bgsave >/dev/null
sleep 0.5
child=$(tr -d ' ' <"/proc/$server/task/$server/children")
"$measure" footprint saving "$server" "$child"
until ask info persistence | grep -q '^rdb_bgsave_in_progress:0'; do sleep 0.1; done
ask info persistence | grep -q '^rdb_last_bgsave_status:ok'
"$measure" footprint saved "$server"

# What the child wrote must be what the server holds.
digest=$(ask debug digest)
ask debug reload nosave >/dev/null
test "$(ask debug digest)" = "$digest"
echo "checksum $(ask dbsize) $digest"
ask shutdown nosave
wait "$server"
