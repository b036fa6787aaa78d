# Builds objects, takes them through JSON and groups them.
[range(25000) | {id: ., name: "user\(. * 7919 % 10007)", tags: [range(. % 5) | "tag\(.)"]}]
| tojson
| fromjson
| group_by(.name)
| map({name: .[0].name, ids: map(.id), tags: (map(.tags[]) | unique)})
| "checksum \(tojson | length)"
