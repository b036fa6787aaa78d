/* The snapshot file, shared by the library and the tenure program.
 * docs/snapshot.md gives the rules. In short: numbers here never change their meaning, records grow
 * only at their end, and a reader skips what it does not know. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/history.h"

#define SNAPSHOT_MAGIC "\x89TENURE\n"

enum { SNAPSHOT_VERSION = 1, SNAPSHOT_ALIGNMENT = 8, SNAPSHOT_GENERATIONS = 3 };

struct snapshot_header {
    char magic[8];
    uint32_t version;
    uint32_t unused;
    uint64_t file_bytes;
    uint64_t checksum; /* of all that follows the header */
};

/* Followed by its records, and then by zeros up to a multiple of SNAPSHOT_ALIGNMENT. */
struct snapshot_section {
    uint32_t type;
    uint32_t record_bytes;
    uint64_t count;
};

enum snapshot_section_type {
    SECTION_PROCESS = 1,     /* one snapshot_process */
    SECTION_STRINGS = 2,     /* bytes. A string is an offset here; 0 is the empty one */
    SECTION_MODULES = 3,     /* snapshot_module; record 0 is blank and means none */
    SECTION_FRAMES = 4,      /* snapshot_frame; record 0 is blank and means none */
    SECTION_SITES = 5,       /* snapshot_site */
    SECTION_TOTALS = 6,      /* one snapshot_totals */
    SECTION_PATHS = 7,       /* snapshot_path */
    SECTION_STEPS = 8,       /* snapshot_step */
    SECTION_LEDGER = 9,      /* one snapshot_ledger */
    SECTION_CLASSES = 10,    /* snapshot_class */
    SECTION_LARGE_HEAP = 11, /* one snapshot_large_heap */
    SECTION_MAP = 12,        /* snapshot_cell, in address order */
    SECTION_COMPACTION = 13, /* one snapshot_compaction, with compact=1 */
    SECTION_HISTORY = 14,    /* one snapshot_history, if sites were recorded */
    SECTION_TIMELINE = 15,   /* snapshot_point, for equal intervals from the start */
    SECTION_MISUSE = 16,     /* one snapshot_misuse, if that ended the process */
    SECTION_IMAGES = 17,     /* words: the files of modules that have been deleted */
    SECTION_WISHES = 18,     /* one snapshot_wishes */
    SECTION_KEYS = 19,       /* snapshot_key, for each site, if the tenure program saved the file */
};

enum snapshot_mode { SNAPSHOT_MANUAL, SNAPSHOT_COLLECT, SNAPSHOT_AUDIT };

enum snapshot_cause {
    CAUSE_EXIT,           /* exit, or a return from main */
    CAUSE_IMMEDIATE_EXIT, /* _exit, _Exit or quick_exit */
    CAUSE_SIGNAL,
    CAUSE_INSPECT,
    CAUSE_UNSEEN,     /* from a tally, whose process may have ended in any way or not at all */
    CAUSE_NEAR_LIMIT, /* on memory; the process went on */
};

enum snapshot_flag {
    SNAPSHOT_HAS_STACKS = 1,     /* sites and requested sizes were recorded */
    SNAPSHOT_HAS_LEAK_KINDS = 2, /* without it every block is counted as reachable */
    SNAPSHOT_FORKED = 4,         /* a forked child, which inherited its parent's blocks */
    SNAPSHOT_CHECKED_COLLECT = 8,
    SNAPSHOT_FIRST_POOL = 1 << 16, /* a bit for each of base/pools.h that was not turned off */
};

struct snapshot_process {
    uint32_t pid, parent_pid;
    uint32_t mode, cause;
    uint32_t status; /* the exit status or the signal */
    uint32_t flags;
    uint32_t command; /* the first of argument_count strings that follow one another */
    uint32_t argument_count;
    uint32_t thread_count;
    uint32_t warning;               /* string: why these figures may be wrong or are missing */
    uint64_t time;                  /* nanoseconds since 1970 */
    uint64_t run_nanoseconds;       /* since the process started or was forked */
    uint64_t sample_bytes;          /* if not 0, the sites' figures are estimates */
    uint64_t checks, failed_checks; /* the marks of check_collect, done and given up */
    uint64_t examined_nanoseconds;  /* if not 0, all but the history is from this earlier time */
};

enum snapshot_module_flag { MODULE_IS_PROGRAM = 1, MODULE_WAS_UNLOADED = 2 };

struct snapshot_module {
    uint32_t path;     /* string */
    uint32_t build_id; /* string, in lower-case hexadecimal; empty if it has none */
    uint32_t flags;
    uint32_t unused;
    uint64_t image_offset, image_bytes; /* of its file in SECTION_IMAGES, in bytes; or 0 */
};

enum leak_kind { LEAK_DEFINITE, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_KIND_COUNT };

struct snapshot_site {
    uint32_t frame;     /* the allocator's caller; 0 if the stack is not known */
    uint32_t allocator; /* which is no frame of the stack */
    struct snapshot_amount kinds[LEAK_KIND_COUNT];
    uint64_t held_indirect_bytes; /* of any site, lost through this one's definite leaks */
    uint64_t generation_bytes[SNAPSHOT_GENERATIONS]; /* of its reachable blocks */
    uint64_t rounding_bytes;                         /* its share of the ledger's */
    uint64_t pinned_bytes;                           /* likewise */
    struct snapshot_amount hidden; /* found unreachable by check_collect, and freed later */
    struct snapshot_amount usage[USAGE_COUNT];
};

/* Exact, also when stacks are sampled. */
struct snapshot_totals {
    struct snapshot_amount kinds[LEAK_KIND_COUNT];
    struct snapshot_amount generations[SNAPSHOT_GENERATIONS]; /* of all kinds */
    struct snapshot_amount hidden;
};

enum snapshot_root {
    ROOT_GLOBAL,       /* module and offset */
    ROOT_STACK,        /* thread, and frame if that is known */
    ROOT_REGISTER,     /* likewise */
    ROOT_THREAD_LOCAL, /* thread, which is 0 if it has exited */
    ROOT_MAPPING,      /* name, which is empty if anonymous; mapping_start and offset */
    ROOT_KERNEL,       /* an epoll entry, a timer, a queued signal or message, or data in flight */
    ROOT_ADDED,        /* tenure_add_roots */
    ROOT_IGNORED,      /* the program asked that the first block not be called a leak */
};

/* The shortest chain of pointers to one typical reachable block of a site: from a global if there
 * is one, or else from any root. */
struct snapshot_path {
    uint32_t site; /* index in SECTION_SITES */
    uint32_t root;
    uint32_t first_step, step_count; /* from the root on; the last is the site's own block */
    uint32_t module;
    uint32_t thread; /* its ID */
    uint32_t frame;  /* the function that holds the root, with its callers */
    uint32_t name;   /* string */
    uint64_t offset;
    uint64_t mapping_start;
};

/* A run of blocks from one site, each pointing to the next. */
struct snapshot_step {
    uint32_t frame; /* as in snapshot_site */
    uint32_t unused;
    uint64_t blocks;
    uint64_t bytes;          /* of the last of them */
    uint64_t pointer_offset; /* where that one points to the next step; 0 in the last step */
    uint64_t omitted_blocks; /* left out of a long path, just before this step */
};

/* Bytes in memory. `resident` is the sum of the seven after it. It is the kernel's figure, except
 * that memory which merged pages share counts once. */
struct snapshot_ledger {
    uint64_t resident;
    uint64_t live;       /* requested, in reachable and possibly lost blocks */
    uint64_t leaked;     /* requested, in definitely and indirectly lost blocks */
    uint64_t rounding;   /* the rest of those blocks' slots and pages */
    uint64_t pinned;     /* free, on pages that also hold a block */
    uint64_t releasable; /* on pages that hold none */
    uint64_t metadata;   /* Tenure's own */
    uint64_t not_heap;   /* code, data, stacks and the program's own mappings */
    uint64_t untouched;  /* requested but not in memory, and so no part of the sum */
    uint64_t swapped;    /* the part of `resident` that is really in swap */
    uint64_t mappings, stacks, code_and_data; /* the parts of `not_heap`, or all 0 if unknown */
};

struct snapshot_compaction {
    uint64_t merged_bytes;      /* of pages that share memory */
    uint64_t merged_into_bytes; /* the memory that they share */
    uint64_t free_bytes;        /* of that: in the ledger's `pinned`, but in no site's or cell's */
    uint64_t rss_bytes;         /* the kernel's figure, which counts each alias that was read */
    /* What the latest compaction left alone, as in tenure_statistics. */
    uint64_t pinned_large_bytes, pinned_stack_bytes, pinned_protected_bytes, pinned_io_bytes,
        pinned_limit_bytes;
};

/* Only classes that have an arena are listed. */
struct snapshot_class {
    uint64_t slot_bytes;
    uint64_t arenas, slots;
    uint64_t resident_bytes, pinned_bytes;
    struct snapshot_amount generations[SNAPSHOT_GENERATIONS];
};

struct snapshot_large_heap {
    uint64_t resident_bytes; /* of the blocks */
    struct snapshot_amount generations[SNAPSHOT_GENERATIONS];
    struct snapshot_amount holes; /* free extents below the highest one in use */
    uint64_t resident_hole_bytes;
    uint64_t largest_free_bytes; /* of any free extent */
};

/* An arena, a large block or a free extent. The other fields are as in the ledger. */
enum snapshot_cell_use { CELL_FREE, CELL_ARENA, CELL_LARGE };

struct snapshot_cell {
    uint64_t offset, bytes; /* from the start of the heap */
    uint32_t use;
    uint32_t slot_bytes; /* of an arena */
    uint64_t resident, live, leaked, pinned;
    uint64_t rounding, releasable; /* the rest is metadata; 0 in every cell if not recorded */
};

/* A hash of the functions on a site's stack, which outlasts the binaries that gave their names. */
struct snapshot_key {
    uint64_t key;
    uint64_t depth; /* the --num-callers that it was made with */
};

/* What the program asks of its report. */
struct snapshot_wishes {
    uint32_t suppressions; /* string: from __lsan_default_suppressions */
    uint32_t unused;
};

enum misuse_kind { MISUSE_NO_BLOCK, MISUSE_FREED_BLOCK, MISUSE_INSIDE_BLOCK, MISUSE_OUTSIDE_HEAP };

/* A call of free or realloc on what is no live block. */
struct snapshot_misuse {
    uint64_t address;
    uint64_t offset;      /* of the address, in a live or freed block */
    uint64_t block_bytes; /* of a live one */
    uint32_t kind, is_realloc;
    uint32_t frame;                        /* of the call */
    uint32_t allocation_frame, free_frame; /* of the block; 0 if not known */
    uint32_t allocator;
};

/* `size` is a multiple of SNAPSHOT_ALIGNMENT. Each step is a bijection, so damage to any one word
 * always shows. */
static inline uint64_t snapshot_checksum(const void *bytes, size_t size) {
    uint64_t sum = size;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return sum;
}

/* Fills in the header of a whole file, which starts out zero. */
static inline void snapshot_seal(void *file, size_t length) {
    struct snapshot_header *header = file;
    memcpy(header->magic, SNAPSHOT_MAGIC, sizeof header->magic);
    header->version = SNAPSHOT_VERSION;
    header->file_bytes = length;
    header->checksum = snapshot_checksum(header + 1, length - sizeof *header);
}
