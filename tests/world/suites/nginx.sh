#!/bin/bash
# Two workers serve files, compress, proxy and take uploads, and are replaced halfway.
# collect_every=1M
mkdir -m 777 files
cp "$WORLD/nginx.conf" .
$UNDER /usr/sbin/nginx -p "$PWD" -c nginx.conf -e stderr &
server=$!
/usr/bin/python3 -B "$WORLD/load.py" http 8080
# The old workers close their connections, so the load waits until they have gone.
workers=$(pgrep -d , -P "$server")
kill -HUP "$server"
while ps -p "$workers" >/dev/null; do sleep 0.1; done
/usr/bin/python3 -B "$WORLD/load.py" http 8080
kill -QUIT "$server"
wait "$server"
