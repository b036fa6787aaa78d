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
    uint64_t unused[23];          /* zero; keeps the size fixed as fields are added */
};

/* A program may define this to set options. TENURE_OPTIONS overrides it, key by key. */
extern const char *tenure_options;

/* Collects this generation and the younger ones. Returns 0, or -1 with errno set to ENOTSUP
 * (not in collect mode), EINVAL (no such generation) or EAGAIN (the collection was skipped). */
int tenure_collect(int generation);

/* Returns the generation of the block that holds this address, or -1 with errno set to ENOTSUP
 * (not in collect mode) or EINVAL (no live block holds it). */
int tenure_generation(const void *pointer);

/* Works in every mode. Returns 0, or -1 with errno set to EINVAL if given NULL. */
int tenure_stats(struct tenure_statistics *statistics);

/* Has every collection scan this memory for pointers, until the same range is removed. Both work
 * in every mode, and return 0, or -1 with errno set to EINVAL or ENOMEM. */
int tenure_add_roots(const void *start, size_t size);
int tenure_remove_roots(const void *start, size_t size);

#ifdef __cplusplus
}
#endif

#endif
