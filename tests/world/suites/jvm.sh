#!/bin/bash
# HotSpot compiles a program from source and runs it, under two of its own collectors.
# collect_every=4M
for collector in G1 Serial; do
    # The shared counters are a file named after the process ID, which runs have in common.
    $UNDER java -Xmx256m "-XX:+Use${collector}GC" -XX:+PerfDisableSharedMem "$WORLD/Workload.java" |
        sed "s/^/$collector /"
done
