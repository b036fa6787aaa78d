#include "roots/added.h"

#include "os/area.h"
#include "world/pause.h"

static struct range *ranges;
static size_t count;

bool added_roots_add(uintptr_t start, size_t size) {
    ASSERT_LOCKED(&pause_lock);
    if (!os_area_grow(AREA_ADDED_ROOTS, (count + 1) * sizeof *ranges)) return false;
    ranges = os_area_start(AREA_ADDED_ROOTS);
    ranges[count++] = (struct range){start, start + size};
    return true;
}

bool added_roots_remove(uintptr_t start, size_t size) {
    ASSERT_LOCKED(&pause_lock);
    for (size_t index = count; index--;) {
        if (ranges[index].start != start || ranges[index].end != start + size) continue;
        ranges[index] = ranges[--count];
        return true;
    }
    return false;
}

void added_roots_visit(struct range_visitor *visitor) {
    for (size_t index = 0; index < count; index++)
        visitor->visit(visitor, ranges[index].start, ranges[index].end);
}
