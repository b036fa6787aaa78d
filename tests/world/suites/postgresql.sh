#!/bin/bash
# A new cluster takes pgbench's transactions and some queries, is restarted, and has kept its data.
# collect_every=1M
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
unset "${!PG@}"
export PGDATA=$PWD/cluster PGHOST=$PWD PGUSER=tester PGDATABASE=postgres LC_ALL=C

# The server refuses to run as root.
as_owner=()
((EUID)) || as_owner=(setpriv --reuid=65534 --regid=65534 --clear-groups)
# shellcheck disable=SC2086
server() { "${as_owner[@]}" $UNDER "$@" >&2; }
ask() { psql --no-psqlrc --quiet --tuples-only --no-align --set=ON_ERROR_STOP=1 "$@"; }

server initdb --no-sync --auth=trust --username=tester --encoding=UTF8
cat >>"$PGDATA/postgresql.conf" <<END
listen_addresses = ''
unix_socket_directories = '$PGHOST'
dynamic_shared_memory_type = mmap
fsync = off
END
server pg_ctl start --wait
$UNDER pgbench --initialize --scale=2 >&2
# Each client draws its own numbers, so the balances do not depend on who goes first.
$UNDER pgbench --client=4 --jobs=2 --transactions=500 --random-seed=1 >&2
ask --file="$WORLD/queries.sql"
server pg_ctl restart --wait
ask --command="select 'restarted', count(*), sum(delta) from pgbench_history"
server pg_ctl stop --wait
