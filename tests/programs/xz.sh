#!/bin/sh
seq 400000 >input
xz -T2 -1 --block-size=512KiB --keep input
cksum <input.xz
xz -T2 -dc input.xz | cmp - input
