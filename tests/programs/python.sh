#!/bin/sh
for allocator in pymalloc malloc; do
    PYTHONMALLOC=$allocator /usr/bin/python3 - <<'END'
import hashlib, json, zlib
from concurrent.futures import ThreadPoolExecutor

def digest(seed):
    rows = [{"id": i, "text": str(i * seed) * (i % 200), "tags": [i % 7, None]} for i in range(3000)]
    for row in rows:
        row["tags"].append(rows[row["id"] // 2]["text"][:20])
    packed = zlib.compress(json.dumps(rows).encode(), 1)
    return hashlib.sha256(repr(json.loads(zlib.decompress(packed))).encode()).hexdigest()

with ThreadPoolExecutor(3) as pool:
    print(*pool.map(digest, range(1, 7)), sep="\n")
END
done
