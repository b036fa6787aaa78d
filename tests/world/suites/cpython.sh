#!/bin/bash
# CPython's own regression tests, with every object in a malloc block of its own.
# collect_every=4M
read -ra modules <<<"$WORLD_CPYTHON"
# A module that is missing would give no verdicts, on any allocator.
/usr/bin/python3 -c "$(printf 'import test.%s\n' "${modules[@]}")"
# Some tests fail on any allocator, so only the verdicts count.
PYTHONMALLOC=malloc $UNDER /usr/bin/python3 -m test -j 3 -W --timeout 900 --junit-xml report.xml \
    "${modules[@]}" >&2 || true
/usr/bin/python3 "$WORLD/verdicts.py" report.xml | sort
