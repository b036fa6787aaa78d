#include "gc/watch.h"

uint32_t watch_ensure(struct noted_block block) {
    if (!block.note) return 0;
    uint32_t note = *block.note;
    if (note & NOTE_WATCHED) return note & NOTE_NUMBER;
    uint32_t number = record_new(&watches, block.start);
    if (!number) return 0;
    watch_at(number)->note = block.note;
    watch_at(number)->layout = note & NOTE_NUMBER;
    STORE(*block.note, NOTE_WATCHED | number);
    return number;
}

void watch_review(uint32_t number) {
    const struct watch *watch = watch_at(number);
    if (watch->first_weak_handle || watch->finalize || watch->is_queued) return;
    if (watch->head.target) STORE(*watch->note, (*watch->note & NOTE_PINNED) | watch->layout);
    record_delete(&watches, number);
}
