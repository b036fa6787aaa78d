/* A graph of movable, pinned, weak and finalizable objects beside its shadow. One thread and the
 * finalizers take turns at each. The shadow finds an object through a weak handle. */
#ifndef TESTS_MODEL_WORLD_H
#define TESTS_MODEL_WORLD_H

#include "../support/common.h"

enum { WORLD_OBJECTS = 1 << 13, WORLD_ROOTS = 64, OBJECT_LINKS = 3, NO_OBJECT = 0 };

/* A reference, as the shadow knows it. `bias` is an offset into the target, and perhaps a tag. */
struct link {
    int target;
    uintptr_t bias;
};

/* How every object starts. The rest is one byte, repeated. */
struct body {
    struct world *world;
    struct shadow *shadow;
    char *links[OBJECT_LINKS];
    uintptr_t decoy; /* the first address of an object, which it must keep as it is */
};

/* Never reused, so a link to a freed object can be left dangling. */
struct shadow {
    tenure_handle *weak;
    size_t size;
    uintptr_t hidden_birthplace;
    struct link links[OBJECT_LINKS];
    unsigned long seen; /* by which trace */
    bool is_movable, is_freed, has_finalizer;
    bool was_revived; /* so its finalizer may be queued although it is reachable */
};

/* Held by a strong handle, a pinned one or a plain pointer, according to its place. */
struct root {
    int target;
    tenure_handle *handle;
    void *pointer;
    uintptr_t hidden_address;
};

struct world {
    pthread_mutex_t lock;
    unsigned seed;
    unsigned long traces;
    long finalized, revived;
    int last;
    struct root roots[WORLD_ROOTS];
    struct shadow shadows[WORLD_OBJECTS];
};

static inline size_t world_random(struct world *world, size_t limit) {
    return rand_r(&world->seed) % limit;
}

/* Of a reachable object; NULL for NO_OBJECT. */
struct body *world_body(const struct world *world, int index);

/* Stamps a new object and returns its index. */
int world_add(struct world *world, struct body *body, size_t size, bool is_movable);

void world_set_root(struct world *world, size_t root, int target);
void world_set_link(struct world *world, int source, size_t field, struct link link);

/* Dies unless all that the roots reach is as the shadow says. Afterwards world_reaches is valid. */
void world_check(struct world *world);

static inline bool world_reaches(const struct world *world, const struct shadow *shadow) {
    return shadow->seen == world->traces;
}

/* Checks what only a dead object reaches, and perhaps revives it all. */
void world_finalize(void *object);

#endif
