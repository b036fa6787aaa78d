#!/bin/bash
# The stressors that live on malloc, each checking what it stored.
# collect_every=8M

stress() {
    local status=0
    # Without --oomable, a stressor that is killed is quietly started again.
    $UNDER stress-ng --verify --oomable --timeout 60 --metrics-brief "$@" >&2 || status=$?
    echo "$* status $status"
    return "$status"
}

stress --malloc 2 --malloc-ops 100000 --malloc-max 4096
stress --malloc 1 --malloc-ops 200000 --malloc-bytes 1K
# With threads it does not stop at a count, on any allocator.
stress --malloc 1 --malloc-max 2048 --malloc-pthreads 4 --malloc-touch --timeout 2
stress --malloc 1 --malloc-ops 2000 --malloc-max 64 --malloc-bytes 4M --malloc-zerofree
stress --bigheap 1 --bigheap-ops 2000
stress --tsearch 1 --tsearch-ops 4
stress --hsearch 1 --hsearch-ops 200
stress --skiplist 1 --skiplist-ops 200
stress --sparsematrix 1 --sparsematrix-ops 10
stress --pthread 1 --pthread-ops 1000 --pthread-max 50
stress --fork 1 --fork-ops 200
