/* A dense array, for the collector to go through, with hash chains threaded through it. */
#include "roots/added.h"

#include "os/area.h"
#include "world/pause.h"

enum { FIRST_CAPACITY = 64 };

/* Links are an entry's index plus 1, or 0 at the end of a chain. */
static struct entry {
    struct range range;
    size_t next;
    size_t first; /* of the chain that has this index; nothing to do with the range */
} * entries;
static size_t count, capacity;

static size_t *chain_of(struct range range) {
    uint64_t both = hash_bits(range.start, WORD_BITS) + range.end;
    return &entries[hash_bits(both, highest_bit(capacity))].first;
}

static void link_entry(size_t index) {
    size_t *first = chain_of(entries[index].range);
    entries[index].next = *first;
    *first = index + 1;
}

static bool grow(void) {
    size_t wanted = max_size(2 * capacity, FIRST_CAPACITY);
    if (!os_area_grow(AREA_ADDED_ROOTS, wanted * sizeof *entries)) return false;
    entries = os_area_start(AREA_ADDED_ROOTS);
    capacity = wanted;
    for (size_t index = 0; index < count; index++) entries[index].first = 0;
    for (size_t index = 0; index < count; index++) link_entry(index);
    return true;
}

bool added_roots_add(uintptr_t start, size_t size) {
    ASSERT_LOCKED(&pause_lock);
    if (count == capacity && !grow()) return false;
    entries[count].range = (struct range){start, start + size};
    link_entry(count++);
    return true;
}

/* Takes one entry for the range out of its chain, and returns its link, or 0. */
static size_t unlink_entry(struct range range) {
    size_t *link = chain_of(range);
    while (*link && (entries[*link - 1].range.start != range.start ||
                     entries[*link - 1].range.end != range.end))
        link = &entries[*link - 1].next;
    size_t found = *link;
    if (found) *link = entries[found - 1].next;
    return found;
}

bool added_roots_remove(uintptr_t start, size_t size) {
    ASSERT_LOCKED(&pause_lock);
    size_t hole = count ? unlink_entry((struct range){start, start + size}) : 0;
    if (!hole) return false;
    if (hole < count) {
        size_t *link = chain_of(entries[count - 1].range);
        while (*link != count) link = &entries[*link - 1].next;
        *link = hole;
        entries[hole - 1].range = entries[count - 1].range;
        entries[hole - 1].next = entries[count - 1].next;
    }
    count--;
    return true;
}

void added_roots_visit(struct range_visitor *visitor) {
    for (size_t index = 0; index < count; index++)
        visitor->visit(visitor, entries[index].range.start, entries[index].range.end);
}
