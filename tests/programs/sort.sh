#!/bin/sh
seq 400000 | perl -lpe '$_ = reverse' >input
sort --parallel=2 -S 40M input | cksum
sort --parallel=2 -S 2M -T . -n input | cksum
