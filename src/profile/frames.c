#include "profile/frames.h"

#include "os/area.h"
#include "profile/origin.h"

enum { FIRST_BUCKETS = 1024, MAX_FRAMES = 1 << ORIGIN_SITE_BITS, KEPT_FRAMES = MAX_FRAMES / 64 };

struct frames frames;

bool frames_prepare(void) {
    frames =
        (struct frames){os_area_grow(AREA_FRAMES, FIRST_FRAME * sizeof *frames.list),
                        os_area_grow(AREA_FRAME_BUCKETS, FIRST_BUCKETS * sizeof *frames.buckets),
                        FIRST_BUCKETS - 1, FIRST_FRAME};
    return frames.list && frames.buckets;
}

static void chain(uint32_t number) {
    struct frame *frame = &frames.list[number];
    uint32_t *bucket = frames_bucket(frame->caller, frame->place, frames.mask);
    __atomic_store_n(&frame->next, *bucket, __ATOMIC_RELEASE);
    __atomic_store_n(bucket, number, __ATOMIC_RELEASE);
}

static void rehash(size_t buckets) {
    if (!os_area_grow(AREA_FRAME_BUCKETS, buckets * sizeof *frames.buckets)) return;
    for (size_t index = 0; index <= frames.mask; index++) STORE(frames.buckets[index], NO_FRAME);
    __atomic_store_n(&frames.mask, buckets - 1, __ATOMIC_RELEASE);
    for (uint32_t number = FIRST_FRAME; number < frames.count; number++) chain(number);
}

static uint32_t find_or_append(uint32_t caller, uint64_t place, size_t limit) {
    ASSERT_LOCKED(&sites_lock);
    uint32_t number = frames_find(caller, place);
    if (number || frames.count >= limit ||
        !os_area_grow(AREA_FRAMES, (frames.count + 1) * sizeof *frames.list))
        return number;
    if (frames.count > frames.mask / 2) rehash(2 * (frames.mask + 1));
    number = (uint32_t)frames.count++;
    frames.list[number] = (struct frame){place, caller, NO_FRAME};
    chain(number);
    return number;
}

uint32_t frames_add(uint32_t caller, uint64_t place) {
    lock_acquire(&sites_lock);
    uint32_t number = find_or_append(caller, place, MAX_FRAMES - KEPT_FRAMES);
    if (!number) {
        STORE(sites_ran_short, true);
        number = find_or_append(FRAME_OMITTED, place, MAX_FRAMES);
    }
    lock_release(&sites_lock);
    return number ? number : FRAME_OMITTED;
}

uint32_t frames_intern_code(uint32_t caller, uintptr_t code) {
    if (os_is_own_address(code)) return caller;
    lock_acquire(&sites_lock);
    uint64_t place = place_of(modules_find(code), code);
    lock_release(&sites_lock);
    return frames_intern(caller, place);
}
