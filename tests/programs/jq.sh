#!/bin/sh
jq -nc '[range(20000) | {id: ., group: (. * 7919 % 101), name: "item \(.)", tags: [range(. % 5)]}]
    | tojson | fromjson | group_by(.group)
    | map({group: .[0].group, tags: (map(.tags | length) | add), last: (map(.name) | max)})'
