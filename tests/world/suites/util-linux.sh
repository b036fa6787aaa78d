#!/bin/bash
# Tools that expect to be alone in their process. Each starts a shell that allocates.
# collect_every=64K

check() {
    local status=0
    # shellcheck disable=SC2016
    $UNDER "$@" bash -c 'for i in {1..5000}; do words[i]=$i; done; id -u' || status=$?
    echo "$* status $status"
}

check unshare --map-root-user
check unshare --map-root-user --mount --pid --fork --mount-proc
check unshare --map-root-user --time --fork
check nsenter --mount=/proc/self/ns/mnt
check setpriv --reuid=65534 --regid=65534 --clear-groups
check prlimit --nofile=16
check setarch --addr-no-randomize
