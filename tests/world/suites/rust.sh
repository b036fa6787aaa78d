#!/bin/bash
# rustc compiles a program, which then runs. Both get their memory from malloc.
# collect_every=4M
$UNDER /usr/bin/rustc --edition=2021 -O "$WORLD/workload.rs"
$UNDER ./workload
