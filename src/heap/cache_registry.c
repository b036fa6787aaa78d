/* A key destructor flushes a thread's cache as it exits. That misses a thread whose first use of
 * the heap comes in the last round of destructors or after it, so each thread also holds a robust
 * mutex in its cache, which the kernel marks when the thread dies. */
#include "heap/cache_registry.h"

#include <errno.h>

#include "heap/metadata.h"
#include "heap/purge.h"

/* All the threads together may cache about this much for each shard, within the limits for each. */
#define BYTES_PER_SHARD (16 * MIB)
#define MIN_SHARE (32 * KIB)
#define MAX_SHARE (16 * MIB)

/* Caches checked for a dead owner whenever one is attached. More than one outruns the deaths. */
enum { PROBES = 2 };

/* Each costs a visit to a shard, so this many add a few microseconds to a thread's life. */
enum { UNCACHED_FREES = 300 };

struct lock cache_registry_lock;

static struct link *attached, *spare;
static size_t attached_count;
size_t cache_share = MAX_SHARE;
static size_t shard_threads[OPTIONS_MAX_SHARDS];
static pthread_key_t exit_key;
static bool has_exit_key;
static THREAD_LOCAL bool exiting;

static struct cache *cache_of(struct link *link) { return CONTAINER_OF(link, struct cache, link); }

static void count_thread(const struct cache *cache, size_t change) {
    shard_threads[cache->shard] += change;
    attached_count += change;
    STORE(cache_share, clamp_size(BYTES_PER_SHARD * shard_count / max_size(attached_count, 1),
                                  MIN_SHARE, MAX_SHARE));
}

static void detach(struct cache *cache) {
    list_remove(&attached, &cache->link);
    list_prepend(&spare, &cache->link);
    count_thread(cache, -(size_t)1);
}

/* A value that was set after the destructors had run passes to the next thread on that stack. */
static void on_thread_exit(void *value) {
    struct cache *cache = value;
    exiting = true;
    if (cache != thread_cache) return;
    thread_cache = (struct cache *)&no_cache;
    cache_flush(cache);
    lock_acquire(&cache_registry_lock);
    pthread_mutex_unlock(&cache->owner_alive);
    detach(cache);
    lock_release(&cache_registry_lock);
    purge_if_due(LOAD(cache_share));
}

void cache_registry_init(void) {
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void hold_while_alive(struct cache *cache) {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&cache->owner_alive, &robust);
    (void)!pthread_mutex_trylock(&cache->owner_alive);
}

static void reap(size_t probes) {
    for (; probes && attached; probes--) {
        struct cache *cache = cache_of(attached);
        attached = attached->next;
        if (pthread_mutex_trylock(&cache->owner_alive) != EOWNERDEAD) continue;
        pthread_mutex_consistent(&cache->owner_alive);
        pthread_mutex_unlock(&cache->owner_alive);
        cache_flush(cache);
        detach(cache);
    }
}

static struct cache *spare_or_new(void) {
    struct cache *cache;
    if (spare) {
        cache = cache_of(spare);
        list_remove(&spare, spare);
    } else if ((cache = metadata_allocate(sizeof *cache))) {
        cache_reset(cache);
    }
    return cache;
}

struct cache *cache_registry_attach(void) {
    if (exiting) return NULL;
    lock_acquire(&cache_registry_lock);
    reap(PROBES);
    struct cache *cache = spare_or_new();
    if (cache) {
        cache->shard = 0;
        for (size_t shard = 1; shard < shard_count; shard++)
            if (shard_threads[shard] < shard_threads[cache->shard]) cache->shard = shard;
        cache->uncached_frees = attached ? UNCACHED_FREES : 0;
        hold_while_alive(cache);
        list_append(&attached, &cache->link);
        count_thread(cache, 1);
        thread_cache = cache;
    }
    lock_release(&cache_registry_lock);
    if (cache && has_exit_key) pthread_setspecific(exit_key, cache); /* may allocate */
    return cache;
}

void cache_registry_flush(void) {
    if (thread_cache != &no_cache) cache_flush(thread_cache);
    lock_acquire(&cache_registry_lock);
    reap(attached_count);
    lock_release(&cache_registry_lock);
}

struct link *cache_registry_ring(void) {
    return attached;
}

size_t cache_registry_held_bytes(void) {
    size_t total = 0;
    lock_acquire(&cache_registry_lock);
    LIST_FOR_EACH(link, attached) total += cache_held_bytes(cache_of(link));
    lock_release(&cache_registry_lock);
    return total;
}

bool cache_registry_holds(size_t size_class, const void *slot) {
    bool is_held = false;
    lock_acquire(&cache_registry_lock);
    LIST_FOR_EACH(link, attached)
    is_held = is_held || cache_holds(cache_of(link), size_class, slot);
    lock_release(&cache_registry_lock);
    return is_held;
}

/* Another thread's cache may have been copied in mid-change, so its slots are given up. */
void cache_registry_drop_others(void) {
    for (size_t count = attached_count; count && attached; count--) {
        struct cache *cache = cache_of(attached);
        attached = attached->next;
        if (cache == thread_cache) {
            hold_while_alive(cache);
        } else {
            cache_reset(cache);
            detach(cache);
        }
    }
}
