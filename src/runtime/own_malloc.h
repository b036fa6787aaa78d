/* A program may define malloc itself, and its definition comes before ours. Either it is a wrapper,
 * which passes on to ours, or it has a heap of its own. Tenure stands by until its own malloc is
 * reached: each call goes where it would have gone without it. That suits a wrapper too, since
 * another allocator's block is always passed back to it. */
#pragma once

#include "profile/origin.h"
#include "runtime/runtime.h"

#define OWN_MALLOC "the program has its own malloc, so Tenure cannot see its heap"

/* Whether the program's malloc has a heap of its own. The first use may call that malloc and free,
 * so it must come from where they can be called. The answer never changes. */
bool program_has_own_malloc(void);

/* For start-up: returns `intended`, or the table that stands by in its place. */
const struct mode *own_malloc_first_mode(const struct mode *intended);

INTERNAL const struct mode standby_mode;

/* The question for an allocating function to ask, since it calls nothing of the program's. */
ALWAYS_INLINE bool stands_by(void) { return UNLIKELY(runtime_mode() == &standby_mode); }

/* Tells malloc from realloc of NULL, which is no sign of a wrapper. An origin drops the bit. */
#define BY_MALLOC_ITSELF ((enum snapshot_allocator)(BY_MALLOC | 1 << ORIGIN_ALLOCATOR_BITS))

/* The function that the program defines ahead of ours, and the one that ours hides, or NULL. Each
 * use looks once, when it is first reached, so start-up pays nothing. */
#define AHEAD(name) DEFINED(name, true)
#define BEHIND(name) DEFINED(name, false)

/* The one that the program would call without Tenure. The C library must have it. */
#define WITHOUT_TENURE(name) (AHEAD(name) ?: BEHIND(name))

struct remembered_function {
    void *address;
    bool is_known;
};

void *own_malloc_look_up(struct remembered_function *function, const char *name, bool is_ahead);

#define DEFINED(name, is_ahead)                                                       \
    ({                                                                                \
        static struct remembered_function remembered;                                 \
        (__typeof__(name) *)(__atomic_load_n(&remembered.is_known, __ATOMIC_ACQUIRE)  \
                                 ? LOAD(remembered.address)                           \
                                 : own_malloc_look_up(&remembered, #name, is_ahead)); \
    })

/* Starts a function that has nothing to do with the program's own malloc. */
#define PASS_ON_IF_STANDING_BY(name, ...)                             \
    do {                                                              \
        __typeof__(name) *hidden = stands_by() ? BEHIND(name) : NULL; \
        if (hidden) return hidden(__VA_ARGS__);                       \
    } while (0)
