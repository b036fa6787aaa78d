/* Tenure's public interface. tenure(3) describes it in full. */
#ifndef TENURE_H
#define TENURE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENURE_GENERATIONS 3

struct tenure_statistics {
    uint64_t reserved_bytes;  /* address space mapped for blocks */
    uint64_t committed_bytes; /* the part of it that may be resident */
    uint64_t live_bytes;      /* in blocks that were neither freed nor reclaimed */
    uint64_t reclaimed_bytes; /* by all collections so far */
    uint64_t collections[TENURE_GENERATIONS];
    uint64_t skipped_collections; /* given up because a root might have been missed */
    uint64_t pause_nanoseconds;   /* in all collections so far */

    /* With compact=1: pages that now share memory, and the memory that they share. */
    uint64_t merged_bytes, merged_into_bytes;
    /* What the latest compaction had to leave alone. */
    uint64_t pinned_large_bytes;     /* the large object heap */
    uint64_t pinned_stack_bytes;     /* small blocks that threads were running on */
    uint64_t pinned_protected_bytes; /* locked, or given another protection */
    uint64_t pinned_io_bytes;        /* while the kernel may hold pages for I/O */
    uint64_t pinned_limit_bytes;     /* for want of mappings */

    uint64_t moved_objects, moved_bytes; /* from tenure_new, by all collections so far */
    uint64_t pinned_objects;             /* by the latest full collection */

    uint64_t unused[13]; /* zero; keeps the size fixed as fields are added */
};

/* A program may define this to set options. TENURE_OPTIONS overrides it, key by key. */
extern const char *tenure_options;

/* Collects this generation and the younger ones. Returns 0, or -1 with errno set to ENOTSUP
 * (not in collect mode), EINVAL (no such generation) or EAGAIN (the collection was skipped). */
int tenure_collect(int generation);

/* In collect mode, collects everything and moves objects together; with compact=1, merges sparse
 * pages. Returns 0, or -1 with errno set to ENOTSUP (neither applies) or EAGAIN. */
int tenure_compact(void);

/* Returns the generation of the block that holds this address, or -1 with errno set to ENOTSUP
 * (not in collect mode) or EINVAL (no live block holds it). */
int tenure_generation(const void *pointer);

/* Works in every mode. Returns 0, or -1 with errno set to EINVAL if given NULL. */
int tenure_stats(struct tenure_statistics *statistics);

/* Has every collection scan this memory for pointers, until the same range is removed. Both work
 * in every mode, and return 0, or -1 with errno set to EINVAL or ENOMEM. */
int tenure_add_roots(const void *start, size_t size);
int tenure_remove_roots(const void *start, size_t size);

/* The rest need collect mode. They fail with NULL or -1, and errno set to ENOTSUP (another mode),
 * EINVAL or ENOMEM. */

typedef struct tenure_layout tenure_layout;
typedef struct tenure_handle tenure_handle;

enum tenure_handle_kind {
    TENURE_STRONG, /* keeps its target alive, and follows it when it moves */
    TENURE_PINNED, /* keeps it alive and in place */
    TENURE_WEAK    /* follows it, and reads NULL once it has died or been freed */
};

/* Describes objects of `size` bytes that hold pointers only at these offsets, each a multiple of 8.
 * Those pointers, and handles, may point anywhere inside an object but not just past its end. */
tenure_layout *tenure_layout_new(size_t size, const size_t *reference_offsets, size_t count);

/* Returns a zeroed object. It may move whenever only handles and declared fields refer to it. */
void *tenure_new(const tenure_layout *layout);

/* `object` points into any live block, or is NULL. */
tenure_handle *tenure_handle_new(void *object, enum tenure_handle_kind kind);
void *tenure_handle_get(const tenure_handle *handle);
void tenure_handle_free(tenure_handle *handle);

/* Has `finalize` called once, on Tenure's own thread, when the block is found unreachable. NULL
 * suppresses it, and so does free. Fails with EAGAIN if that thread cannot be started. */
int tenure_set_finalizer(void *object, void (*finalize)(void *object));

/* Returns when the finalizers that are due so far have run. */
void tenure_wait_for_finalizers(void);

#ifdef __cplusplus
}
#endif

#endif
