"""Builds documents, takes them through JSON and groups them."""

import json

checksum = 0
for batch in range(4):
    documents = [
        {"id": i, "name": f"user{i * 7919 + batch}", "tags": [f"t{i % n}" for n in (7, 61, 997)]}
        for i in range(20_000)
    ]
    groups: dict[str, list[tuple[str, int]]] = {}
    for document in json.loads(json.dumps(documents)):
        for tag in document["tags"]:
            groups.setdefault(tag, []).append((document["name"].upper(), document["id"]))
    checksum += sum(sorted(members)[0][1] + len(members) for members in groups.values())
print("checksum", checksum)
