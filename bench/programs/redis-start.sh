#!/bin/sh
# Sourced by the redis workloads: starts a private server, $server, on the Unix socket $socket.
directory=$(mktemp -d)
socket=$directory/socket
redis-server --port 0 --unixsocket "$socket" --dir "$directory" --save '' "$@" >"$directory/log" &
server=$!
trap 'kill "$server" 2>/dev/null || :; rm -rf "$directory"' EXIT
trap 'exit 1' HUP INT TERM

# Only the server is being compared: the clients are the same in every column.
unset LD_PRELOAD
until [ -S "$socket" ] && redis-cli -s "$socket" ping >/dev/null 2>&1; do
    kill -0 "$server" 2>/dev/null || { cat "$directory/log" >&2; exit 1; }
    sleep 0.002
done
