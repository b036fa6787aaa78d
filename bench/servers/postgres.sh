#!/bin/sh
# postgres.sh STEP PROGRAMS: keeps a cluster in $BENCH_SCRATCH, with the programs in that directory.
set -eu

PATH=$2:$PATH
export PGHOST="$BENCH_SCRATCH" PGPORT=5432 PGDATA="$BENCH_SCRATCH/data" PGUSER=bench PGDATABASE=postgres
cd "$BENCH_SCRATCH"

# PostgreSQL refuses to run as root.
become_owner() {
    [ "$(id -u)" = 0 ] || exec "$@"
    chown nobody .
    exec chroot --userspec=nobody:"$(id -g nobody)" --skip-chdir / "$@"
}

case $1 in
prepare) become_owner initdb --no-sync --username=bench --auth=trust --no-locale >/dev/null ;;
serve) become_owner postgres -k "$PGHOST" -c listen_addresses= -c fsync=off -c autovacuum=off ;;
ready) pg_isready ;;
load)
    pgbench --initialize --quiet
    pgbench --client=4 --transactions=1500 --random-seed=1 --log --log-prefix=times |
        sed -n 's/^tps = /rate=/p'
    sort -nk 3 times.* | awk '{ us[NR] = $3 } END { print "p99=" us[int(NR * 0.99)] / 1000; exit NR != 6000 }'
    rm times.*
    ;;
esac
