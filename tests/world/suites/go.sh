#!/bin/bash
# A Go program with cgo: its own stacks, signals and collector, and C blocks that only Go points to.
# collect_every=1M
GOCACHE=$PWD/cache GOPATH=$PWD/go CGO_ENABLED=1 /usr/bin/go build -o workload "$WORLD/workload.go"
$UNDER ./workload
