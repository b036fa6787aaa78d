#!/bin/bash
# php opens its extensions with RTLD_DEEPBIND. It runs with its own heap, and then with every value
# in a malloc block.
# collect_every=1M
for own_heap in 1 0; do
    USE_ZEND_ALLOC=$own_heap $UNDER php -d display_errors=stderr "$WORLD/workload.php" |
        sed "s/^/USE_ZEND_ALLOC=$own_heap /"
done
