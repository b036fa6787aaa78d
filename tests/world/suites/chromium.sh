#!/bin/bash
# A headless browser runs a page's script, inside its own sandbox of namespaces and seccomp filters.
# It has its own malloc, so what is tried is that Tenure keeps out of its way. Its processes say what
# they cannot see, write or map, which depends on where each is confined.
# collect_every=1M
# says=reclaiming nothing|compacting nothing|cannot examine|cannot write the snapshot|no memory for
# own_malloc
mkdir -m 777 home
cat >home/page.html <<'END'
<p id=sum></p>
<script>sum.textContent = Array.from({length: 100000}, (_, i) => i).reduce((a, b) => a + b)</script>
END
# It refuses to use its sandbox as root.
user=()
((EUID != 0)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
# shellcheck disable=SC2086
HOME=$PWD/home timeout 120 "${user[@]}" $UNDER chromium --headless --disable-gpu \
    --disable-background-networking --user-data-dir="$PWD/home/profile" \
    --dump-dom "file://$PWD/home/page.html" | grep '<p id'
