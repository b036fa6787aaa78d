#include "objects/watch.h"

struct pool watches = {
    .area = AREA_WATCHES, .age_area = AREA_WATCH_AGES, .entry_bytes = sizeof(struct watch)};

uint32_t watch_ensure(struct block block) {
    uint32_t *annotation = block_annotation(block);
    if (!annotation) return 0;
    if (*annotation & ANNOTATION_WATCHED) return *annotation & ANNOTATION_NUMBER;

    if (!os_area_grow(AREA_WATCHED_LAYOUTS, (watches.last + 2) * sizeof *watched_layouts)) return 0;
    if (!watched_layouts) watched_layouts = os_area_start(AREA_WATCHED_LAYOUTS);
    uint32_t number = pool_add(&watches, block.start);
    if (!number) return 0;
    watch_at(number)->annotation = annotation;
    watched_layouts[number] = *annotation & ANNOTATION_NUMBER;
    STORE(*annotation, ANNOTATION_WATCHED | number);
    return number;
}

void watch_review(uint32_t number) {
    const struct watch *watch = watch_at(number);
    if (watch->first_weak_handle || watch->finalize || watch->is_queued) return;
    if (watch->head.target)
        STORE(*watch->annotation,
              (*watch->annotation & ANNOTATION_PINNED) | watched_layouts[number]);
    pool_remove(&watches, number);
}
