#!/bin/bash
# V8 and libuv, with threads of their own and pointers in tagged words.
# collect_every=4M
$UNDER node --expose-gc "$WORLD/workload.js"
