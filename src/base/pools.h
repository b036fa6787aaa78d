/* Libraries that keep blocks of their own in pools, which hide leaks, and how each is told not to.
 */
#pragma once

enum { POOL_GLIB, POOL_PYTHON, POOL_PHP, POOL_COUNT };

static const struct pool {
    const char *owner;
    const char *variable; /* with its '=' */
    const char *value;
} pools[POOL_COUNT] = {
    [POOL_GLIB] = {"GLib", "G_SLICE=", "always-malloc"},
    [POOL_PYTHON] = {"Python", "PYTHONMALLOC=", "malloc"},
    [POOL_PHP] = {"PHP", "USE_ZEND_ALLOC=", "0"},
};
