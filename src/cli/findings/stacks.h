/* The stacks of a snapshot, given names as they are asked for. A stack is the index of its
 * innermost frame; a depth counts real frames, and not the calls inlined in them. */
#ifndef TENURE_CLI_FINDINGS_STACKS_H
#define TENURE_CLI_FINDINGS_STACKS_H

#include "cli/findings/snapshot.h"
#include "cli/symbols/module.h"

enum { STACK_MAX_DEPTH = 500 };

struct stacks {
    const struct snapshot *snapshot;
    struct module **modules; /* for each of the snapshot's; the first is NULL */
    struct frames *named;    /* for each of its frames; empty until it is asked for */
    uint64_t *module_hashes;
};

struct stacks stacks_open(const struct snapshot *snapshot);
void stacks_close(struct stacks *stacks);

/* One real frame, after the calls inlined in it. */
struct frames stacks_frame(const struct stacks *stacks, uint32_t index);

/* Whether the frame is where the C library starts the program, which tells the reader nothing. */
bool stacks_is_below_main(const struct stacks *stacks, uint32_t index);
bool stacks_is_main(const struct stacks *stacks, uint32_t index);

/* How many real frames stacks_shown has. */
size_t stacks_shown_depth(const struct stacks *stacks, uint32_t stack, size_t depth);

/* These return new entries. The first ends at main. */
struct frames stacks_shown(const struct stacks *stacks, uint32_t stack, size_t depth);
struct frames stacks_whole(const struct stacks *stacks, uint32_t stack);

/* The first frame that is not an allocation wrapper. For an unknown stack, all in it is NULL. */
struct frame stacks_headline(const struct stacks *stacks, uint32_t stack, size_t depth);

uint64_t stacks_mix_text(uint64_t hash, const char *text, size_t length);

/* The same for the same calls in any run of the same build, wherever that is installed or loaded.
 */
uint64_t stacks_hash(const struct stacks *stacks, uint32_t stack, size_t depth);

#endif
