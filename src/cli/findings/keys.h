/* What a site is known by in another build: the functions on its stack, without lines or offsets.
 * Several sites may share a key. */
#ifndef TENURE_CLI_FINDINGS_KEYS_H
#define TENURE_CLI_FINDINGS_KEYS_H

#include "cli/bytes.h"
#include "cli/findings/stacks.h"

/* A key has only so many hexadecimal digits, at its top. */
enum { KEY_DIGITS = 12 };

uint64_t key_of(const struct stacks *stacks, uint32_t stack, size_t depth);

/* That of one of the snapshot's own sites, which it may have on record. */
uint64_t key_of_site(const struct stacks *stacks, size_t site, size_t depth);

/* Returns a new copy of the snapshot's bytes, with its keys on record. */
struct bytes keys_add_to_snapshot(const struct stacks *stacks, struct bytes snapshot, size_t depth);

#endif
