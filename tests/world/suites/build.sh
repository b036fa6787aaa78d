#!/bin/bash
# autoconf, make, gcc and the linker build Tenure. The products must be the same, byte for byte.
# collect_every=4M
source_directory=$(cd "$WORLD/../../.." && pwd)
cp -r "$source_directory"/{configure.ac,Makefile.am,tenure.pc.in,bench,man,preload,src,tests} .
{
    $UNDER autoreconf --install
    $UNDER ./configure CFLAGS=-O1
    $UNDER make -j 2 libtenure.la
} >&2
find . -name '*.o' -o -name 'libtenure.so' | sort | xargs sha256sum | awk '{ print $2, $1 }'
