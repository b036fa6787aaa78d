#include "profile/store.h"

#include "os/area.h"
#include "os/clock.h"
#include "profile/frames.h"

struct tally *the_tally;
tally_place *store_places;
size_t store_place_count;

static uint64_t start_time;

uint64_t store_now(void) { return os_now_cheaply() - start_time; }

void store_restart(void) {
    start_time = os_now_cheaply();
    tally_restart(the_tally);
}

void *store_add(enum tally_entry_type type, size_t bytes) {
    bytes = align_up(bytes, TALLY_ALIGNMENT);
    if (!os_area_grow(AREA_TALLY, the_tally->bytes + bytes)) return NULL;
    struct tally_entry *entry = (void *)((char *)the_tally + the_tally->bytes);
    *entry = (struct tally_entry){type, (uint32_t)bytes};
    the_tally->bytes += bytes;
    return entry;
}

static bool make_place_for(uint32_t frame) {
    if (frame < store_place_count) return true;
    if (!os_area_grow(AREA_TALLY_PLACES, (frame + 1) * sizeof *store_places)) return false;
    __atomic_store_n(&store_place_count,
                     os_area_bytes_from((uintptr_t)store_places) / sizeof *store_places,
                     __ATOMIC_RELEASE);
    return true;
}

static bool add_site(uint32_t frame, unsigned allocator) {
    struct tally_site *site = make_place_for(frame) ? store_add(TALLY_SITE, sizeof *site) : NULL;
    if (!site) return false;
    site->frame = frame;
    site->allocator = (uint16_t)allocator;
    STORE(store_places[frame], tally_place_of(the_tally, site));
    return true;
}

struct tally_site *store_site(uint32_t frame, unsigned allocator) {
    if (!store_find_site(frame) && !add_site(frame, allocator)) frame = NO_FRAME;
    return tally_at(the_tally, store_places[frame]);
}

bool store_prepare(void) {
    if (!(the_tally = os_area_grow(AREA_TALLY, sizeof *the_tally))) return false;
    store_places = os_area_start(AREA_TALLY_PLACES);
    the_tally->bytes = sizeof *the_tally;
    store_restart();
    return add_site(NO_FRAME, 0);
}
