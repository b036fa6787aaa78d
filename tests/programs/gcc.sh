#!/bin/sh
gcc -O2 -D_GNU_SOURCE -I "$TEST_SOURCE/src" -S -o - "$TEST_SOURCE/tests/model/graph.c" >graph.s
gcc -shared -fPIC -O1 -I "$TEST_SOURCE/src" -D_GNU_SOURCE -o plugin.so "$TEST_SOURCE/tests/cases/plugin.c"
cksum graph.s plugin.so
