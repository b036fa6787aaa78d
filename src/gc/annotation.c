#include "gc/annotation.h"

#include "gc/generation.h"

char *layout_area;
uint32_t *watched_layouts;

void annotation_pin(uint32_t *annotation) {
    uint32_t value = annotation ? LOAD(*annotation) : 0;
    if (generations.collected == OLDEST && value && !(value & ANNOTATION_PINNED))
        __atomic_fetch_or(annotation, ANNOTATION_PINNED, __ATOMIC_RELAXED);
}

bool layout_has_reference_at(const struct tenure_layout *layout, size_t offset) {
    /* An array of references needs no search. */
    size_t guess = layout->count ? (offset - layout->offsets[0]) / sizeof(void *) : 0;
    if (guess < layout->count && layout->offsets[guess] == offset) return true;
    size_t low = 0, high = layout->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (layout->offsets[middle] == offset) return true;
        if (layout->offsets[middle] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}
