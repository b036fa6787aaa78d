#!/bin/bash
# clang++ compiles the C++ in this tree. The objects must be the same, byte for byte.
# collect_every=8M
cd "$WORLD/../../.." || exit
for source in bench/alloc/containers.cc tests/programs/exceptions.cc; do
    for level in -O0 -O2; do
        $UNDER clang++ -std=c++17 -g "$level" -c "$source" -o "$TMPDIR/object.o"
        echo "$source $level $(sha256sum <"$TMPDIR/object.o")"
    done
done
