#include "profile/mapped.h"

#include <string.h>

#include "os/area.h"
#include "profile/counts.h"

struct stretch {
    uintptr_t start, end;
    struct mapped_owner owner;
};

/* Highest first. The kernel hands out addresses in that order, so a new one seldom moves others. */
static struct stretch *stretches;
static size_t count;

/* The index of the first that starts below `end`. */
static size_t first_below(uintptr_t end) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (stretches[middle].start < end)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void enter(const struct stretch *stretch, bool is_gain) {
    if (!stretch->owner.is_accessible) return;
    struct snapshot_amount amount = {stretch->end - stretch->start, 1};
    tally_add(the_tally, store_site(stretch->owner.frame, BY_MMAP), USAGE_MAPPED,
              is_gain ? amount : amount_negated(amount), store_now());
}

static void insert(size_t index, struct stretch stretch) {
    memmove(&stretches[index + 1], &stretches[index], (count++ - index) * sizeof stretch);
    stretches[index] = stretch;
    enter(&stretch, true);
}

static void erase(size_t first, size_t end) {
    for (size_t index = first; index < end; index++) enter(&stretches[index], false);
    memmove(&stretches[first], &stretches[end], (count - end) * sizeof *stretches);
    count -= end - first;
}

static void resize(struct stretch *stretch, uintptr_t start, uintptr_t end) {
    enter(stretch, false);
    stretch->start = start;
    stretch->end = end;
    enter(stretch, true);
}

static void split_at(uintptr_t address) {
    size_t index = first_below(address);
    if (index == count || stretches[index].end <= address) return;
    struct stretch whole = stretches[index];
    resize(&stretches[index], whole.start, address);
    insert(index, (struct stretch){address, whole.end, whole.owner});
}

/* Takes the lock, and gives the indices of the stretches that now lie wholly within the pages. */
static struct range isolate(struct range *pages) {
    enum { MOST_ADDED = 3 };
    counts_lock();
    pages->end = align_up(pages->end, PAGE_BYTES);
    if (pages->start % PAGE_BYTES || pages->end <= pages->start ||
        !os_area_grow(AREA_MAPPED, (count + MOST_ADDED) * sizeof *stretches)) {
        *pages = (struct range){0};
        return *pages;
    }
    stretches = os_area_start(AREA_MAPPED);
    split_at(pages->start);
    split_at(pages->end);
    return (struct range){first_below(pages->end), first_below(pages->start)};
}

void mapped_add(uintptr_t start, size_t size, struct mapped_owner owner) {
    struct range pages = {start, start + size}, within = isolate(&pages);
    if (pages.end) {
        erase(within.start, within.end);
        if (owner.is_known) insert(within.start, (struct stretch){pages.start, pages.end, owner});
    }
    counts_unlock();
}

struct mapped_owner mapped_remove(uintptr_t start, size_t size) {
    struct range pages = {start, start + size}, within = isolate(&pages);
    struct mapped_owner owner = {0};
    if (within.start < within.end) {
        if (stretches[within.end - 1].start == start) owner = stretches[within.end - 1].owner;
        erase(within.start, within.end);
    }
    counts_unlock();
    return owner;
}

/* Otherwise a program that protects page by page would leave a stretch for each. */
static void join_with_next(size_t index) {
    if (index + 1 >= count) return;
    struct stretch *upper = &stretches[index], lower = upper[1];
    if (lower.end != upper->start || lower.owner.frame != upper->owner.frame ||
        lower.owner.is_accessible != upper->owner.is_accessible)
        return;
    erase(index + 1, index + 2);
    resize(upper, lower.start, upper->end);
}

void mapped_set_access(uintptr_t start, size_t size, bool is_accessible) {
    struct range pages = {start, start + size}, within = isolate(&pages);
    for (size_t index = within.start; index < within.end; index++) {
        enter(&stretches[index], false);
        stretches[index].owner.is_accessible = is_accessible;
        enter(&stretches[index], true);
    }
    if (within.start < within.end) {
        join_with_next(within.end - 1);
        if (within.start) join_with_next(within.start - 1);
    }
    counts_unlock();
}

bool mapped_holds(uintptr_t address) {
    size_t index = first_below(address + 1);
    return index < count && address < stretches[index].end;
}
