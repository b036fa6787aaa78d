#!/bin/bash
# Shared by the parts of `make check-systems`, which run in the build directory.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck disable=SC2034
sources=$(dirname "$(dirname "$here")")
work=$PWD/systems
mkdir -p "$work"

cannot_run() {
    echo "cannot run here: $*"
    exit 77
}

fail() {
    echo "$*" >&2
    exit 1
}

need_programs() {
    local program
    for program; do
        command -v "$program" >/dev/null ||
            cannot_run "there is no $program; ./bootstrap systems installs it"
    done
}

need_root() {
    ((EUID == 0)) || cannot_run 'it needs root'
    unshare --mount --pid --fork --mount-proc true ||
        cannot_run 'new mount and PID namespaces are refused'
}

# The Debian archive that this machine installs from.
debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# make_root DIRECTORY SUITE [OPTION...]. A root is kept between runs.
make_root() {
    local root=$1 suite=$2 mirror
    shift 2
    [[ -d $root ]] && return
    need_programs mmdebstrap apt-get
    mirror=$(debian_mirror)
    [[ $mirror ]] || cannot_run "this machine's apt sources name no Debian archive"
    rm -rf --one-file-system "$root.partial"
    mkdir -p "${root%/*}"
    # The root reaches the archive as this machine does: by its proxy, and with its checks of dates.
    apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date \
        Acquire::Check-Valid-Until >"$root.apt"
    mmdebstrap --variant=minbase --aptopt="$root.apt" --dpkgopt=force-unsafe-io "$@" \
        "$suite" "$root.partial" "deb $mirror $suite main"
    rm "$root.apt"
    mv "$root.partial" "$root"
}

# in_root DIRECTORY COMMAND... Mounts and processes end with the command. It pivots, since no user
# namespace can be made after a chroot.
in_root() {
    # shellcheck disable=SC2016
    unshare --mount --pid --kill-child bash -ec '
        mount --rbind "$0" "$0" && cd "$0"
        mount -t proc proc proc
        mount --rbind /sys sys
        mount --rbind /dev dev
        pivot_root . mnt
        hash -r
        umount --lazy /mnt
        "$@" && exit' "$@"
}

# Passes on the output of run-tests, and fails unless it came to an end and all was well.
judge() {
    awk '{ print; fflush() }
        /^not ok/ { failed++ }
        /^ok/ { if (/# SKIP/) skipped++; else passed++ }
        /^finished/ { finished = 1 }
        END {
            printf "%d passed, %d failed, %d skipped", passed, failed, skipped
            print finished ? "" : ", and the run was cut short"
            exit failed || !passed || !finished
        }'
}

cases_in_every_mode() { tr ' ' '\n' <<<"$ALL_TESTS" | grep '\.mode$' | xargs; }
