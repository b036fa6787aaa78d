#!/bin/bash
# Four threads store and fetch values of many sizes, over connections that come and go.
# collect_every=256K
$UNDER memcached --listen=127.0.0.1 --port=11211 --threads=4 --memory-limit=512 --user=nobody &
server=$!
/usr/bin/python3 -B "$WORLD/load.py" memcached 11211
kill -TERM "$server"
wait "$server"
