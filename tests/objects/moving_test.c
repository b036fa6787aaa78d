/* Objects from tenure_new: precise scanning, moving and pinning. */
#include <malloc.h>

#include "objects.h"

static struct cell **volatile cells;
static uintptr_t first_place[CROWD];
static tenure_handle *handles[CROWD];
static char *volatile words[CROWD];

static void add_cell(long i) {
    if (!cells) cells = new_array(CROWD);
    first_place[i] = hide(cells[i] = new_cell(i));
}

static bool has_moved(long i) {
    assert_int_equal(cells[i]->number, i);
    return hide(cells[i]) != first_place[i];
}

static void note_place(long i) { first_place[i] = hide(cells[i]); }

/* Leaves the even cells alone in their arenas. */
static void drop_odd(long i) {
    if (i % 2) cells[i] = NULL;
}

static void new_objects_are_zero(void) {
    const size_t sizes[] = {1, 16, 40, 1000, 5000, LARGE};
    for (int i = 0; i < COUNT(sizes); i++) {
        tenure_layout *layout = new_layout(sizes[i], 0);
        for (int round = 0; round < 200; round++) {
            void *object = new_object(layout);
            assert_true(is_all(object, 0, sizes[i]) && (uintptr_t)object % 16 == 0);
            assert_int_equal(malloc_usable_size(object), sizes[i]);
            memset(object, 0xEE, sizes[i]);
            if (round % 2) free(object);
            if (round % 50 == 0) collect(OLDEST);
        }
    }
}

static void hang_two_children(long i) {
    cells[i]->next = new_cell(-i);
    cells[i]->undeclared = (uintptr_t)new_cell(0);
    first_place[i] = ~cells[i]->undeclared;
}

static bool only_declared_child_lives(long i) {
    assert_true(!is_reclaimed(cells[i]->next) && cells[i]->next->number == -i);
    assert_int_equal(cells[i]->undeclared, ~first_place[i]);
    return is_reclaimed(reveal(first_place[i]));
}

/* The parents are young at first, and then old enough to be found by their written pages. */
static void only_declared_fields_are_scanned(void) {
    for_crowd(add_cell);
    for (int round = 0; round < 2 * TENURE_GENERATIONS; round++) {
        for_crowd(hang_two_children);
        collect(round % TENURE_GENERATIONS);
        assert_nearly_all(count_crowd(only_declared_child_lives));
    }
}

static void offsets_may_be_in_any_order_and_repeat(void) {
    const size_t offsets[] = {56, 8, 56, 24};
    struct cell **object = new_object(tenure_layout_new(64, offsets, COUNT(offsets)));
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < COUNT(offsets); i++) object[offsets[i] / 8] = new_cell(offsets[i]);
        collect(0);
        compact();
        for (int i = 0; i < COUNT(offsets); i++) {
            struct cell *child = object[offsets[i] / 8];
            assert_true(!is_reclaimed(child) && child->number == (long)offsets[i]);
        }
    }
}

#define TAG ((uintptr_t)0xABCD << 48)

static size_t offset_for(long i) { return i % sizeof(struct cell); }

static void refer_in_every_way(long i) {
    cells[i]->next = cells[(i + 1) % CROWD];
    cells[i]->other = (char *)((uintptr_t)cells[i]->next + offset_for(i) + (i % 3 ? TAG : 0));
    cells[i]->undeclared = (uintptr_t)cells[i];
    handles[i] = new_handle((char *)cells[i] + offset_for(i), i % 2 ? TENURE_STRONG : TENURE_WEAK);
}

static void check_references(long i) {
    assert_ptr_equal(cells[i]->next, cells[(i + 1) % CROWD]);
    assert_ptr_equal(cells[i]->other,
                     (uintptr_t)cells[i]->next + offset_for(i) + (i % 3 ? TAG : 0));
    assert_int_equal(cells[i]->undeclared, ~first_place[i]);
    assert_ptr_equal(tenure_handle_get(handles[i]), (char *)cells[i] + offset_for(i));
}

static void fields_and_handles_follow_with_their_offsets_and_tags(void) {
    for_crowd(add_cell);
    for_crowd(refer_in_every_way);
    compact();
    long moved = count_crowd(has_moved);
    assert_nearly_all(moved);
    for_crowd(check_references);
    assert_in_range(statistics().moved_objects, moved, moved + 1);
    assert_true(statistics().moved_bytes >= moved * sizeof(struct cell));
    assert_in_range(statistics().pinned_objects, 1, STRAYS);
}

static void assert_all_pinned_by(void (*pin)(long i), void (*unpin)(long i)) {
    for_crowd(add_cell);
    for_crowd(pin);
    compact();
    assert_int_equal(count_crowd(has_moved), 0);
    assert_true(statistics().pinned_objects >= CROWD);
    for_crowd(unpin);
    compact();
    assert_nearly_all(count_crowd(has_moved));
}

static void pin_by_handle(long i) { handles[i] = new_handle(cells[i], TENURE_PINNED); }
static void free_handle(long i) { tenure_handle_free(handles[i]); }
static void pin_by_word(long i) { words[i] = (char *)cells[i] + i % (sizeof(struct cell) + 1); }
static void clear_word(long i) { words[i] = NULL; }

static void pin_by_block(long i) {
    words[i] = memcpy((char *)touched(BLOCK) + i % 8, &cells[i], sizeof(void *));
}

static void a_pinned_handle_pins(void) { assert_all_pinned_by(pin_by_handle, free_handle); }
static void a_conservative_word_pins(void) { assert_all_pinned_by(pin_by_word, clear_word); }
static void a_word_in_a_block_pins(void) { assert_all_pinned_by(pin_by_block, clear_word); }

static void keep_only_end(long i) {
    if (i % 2 == 0) words[i] = (char *)(cells[i] + 1);
    cells[i] = NULL;
}

static void check_by_end(long i) {
    const struct cell *cell = (const struct cell *)(const void *)words[i];
    if (cell) assert_true(!is_reclaimed(cell - 1) && cell[-1].number == i);
}

static void a_pointer_past_a_moved_object_keeps_and_pins_it(void) {
    for_crowd(add_cell);
    compact();
    assert_nearly_all(count_crowd(has_moved));
    for_crowd(keep_only_end);
    for (int generation = 0; generation <= OLDEST; generation++) collect(generation);
    compact();
    for_crowd(check_by_end);
}

static void add_unmovable(long i) {
    add_cell(i);
    cells[i]->other = i % 100 ? new_block() : fill(new_object(new_layout(LARGE, 0)), BLOCK);
    cells[i]->undeclared = hide(cells[i]->other);
    for (int garbage = 0; garbage < 3; garbage++) new_object(new_layout(BLOCK, 0));
}

static void check_unmovable(long i) {
    assert_int_equal(cells[i]->undeclared, hide(cells[i]->other));
    check_block(cells[i]->other, "a declared field");
}

static void blocks_and_large_objects_never_move(void) {
    for_crowd(add_unmovable);
    compact();
    assert_nearly_all(count_crowd(has_moved));
    for_crowd(check_unmovable);
}

static bool follows_its_predecessor(long i) { return i == 0 || cells[i] == cells[i - 1] + 1; }

static void survivors_are_adjacent(void) {
    for_crowd(add_cell);
    compact();
    assert_in_range(count_crowd(follows_its_predecessor), CROWD - 2 * STRAYS, CROWD);
}

/* Below a multiple of 16, a new object and a moved one take the same size of slot. */
enum { ROOMY_SIZE = 40, ROOMY_SLOT = 48 };

static void add_roomy(long i) {
    if (i % 100 == 0) handles[i] = new_handle(new_object(new_layout(ROOMY_SIZE, 0)), TENURE_STRONG);
}

static void allocation_goes_on_from_the_end(void) {
    for_crowd(add_roomy);
    compact();
    uintptr_t end = (uintptr_t)tenure_handle_get(handles[CROWD / 2]) + ROOMY_SLOT;
    while (!is_reclaimed((void *)end)) end += ROOMY_SLOT;
    tenure_layout *layout = new_layout(ROOMY_SIZE, 0);
    /* What a pinned object has left of the old arena may be used first. */
    for (int i = 0; (uintptr_t)new_object(layout) != end; i++) assert_true(i < CROWD);
    for (int i = 1; i < 10; i++) assert_ptr_equal(new_object(layout), end + i * ROOMY_SLOT);
}

static void a_plain_collection_leaves_a_small_gain_alone(void) {
    for_crowd(add_cell);
    for_crowd(drop_odd);
    collect(OLDEST);
    assert_int_equal(statistics().moved_objects, 0);
}

static long **volatile table;

NOINLINE static long keep_a_random_tenth(size_t size, long count) {
    tenure_layout *layout = new_layout(size, 0);
    table = new_array(count);
    for (long i = 0; i < count; i++) *(table[i] = new_object(layout)) = i;
    unsigned seed = 1;
    long survivors = count;
    for (long i = 0; i < count; i++)
        if (rand_r(&seed) % 10) table[i] = NULL, survivors--;
    return survivors;
}

/* Whole arenas count, whether or not their pages are resident. */
NOINLINE static size_t bytes_of_arenas_in_use(long count) {
    enum { ARENA = 64 * KB, ARENAS = 1 << 16 };
    static bool is_used[ARENAS];
    size_t bytes = 0;
    memset(is_used, 0, sizeof is_used);
    for (long i = 0; i < count; i++) {
        if (!table[i]) continue;
        assert_int_equal(*table[i], i);
        bool *used = &is_used[(uintptr_t)table[i] / ARENA % ARENAS];
        bytes += *used ? 0 : ARENA;
        *used = true;
    }
    return bytes;
}

/* The table is a large object with an array of references. A slot is a multiple of 16 bytes. */
static void a_tenth_of_a_million_need_a_fifth_more_than_their_size(void) {
    const size_t sizes[] = {16, 32, 44, 64, 100, 256, 1000, 4096};
    for (int i = 0; i < COUNT(sizes); i++) {
        long count = sizes[i] <= 100 ? 1000000 : 100 * MB / sizes[i];
        size_t live_bytes = keep_a_random_tenth(sizes[i], count) * sizes[i];
        collect(OLDEST);
        assert_in_range(bytes_of_arenas_in_use(count), live_bytes, live_bytes * 6 / 5);
        free(table);
        collect(OLDEST);
    }
}

static void the_memory_goes_back(void) {
    enum { SIZE = 64, MANY = 1000000 };
    size_t live_bytes = keep_a_random_tenth(SIZE, MANY) * SIZE;
    compact();
    assert_in_range(statistics().committed_bytes - MANY * sizeof *table, live_bytes,
                    live_bytes * 6 / 5);
}

/* Each level of the chain leaves more children waiting than it takes, until no stack holds them. */
enum { FAN = 2000, LEVELS = 100 };

NOINLINE static void build_wide_chain(void) {
    tenure_layout *layout = new_layout(FAN * sizeof(void *), FAN);
    for (long level = 0; level < LEVELS; level++) {
        struct cell **fan = new_object(layout);
        for (long i = 0; i < FAN - 1; i++) (fan[i] = new_cell(i))->next = new_cell(level);
        fan[FAN - 1] = (void *)cells;
        cells = fan;
    }
}

NOINLINE static void check_wide_chain(void) {
    struct cell **fan = cells;
    for (long level = LEVELS; level--; fan = (void *)fan[FAN - 1])
        for (long i = 0; i < FAN - 1; i++)
            assert_true(fan[i]->number == i && fan[i]->next->number == level &&
                        !is_reclaimed(fan[i]->next));
}

static void a_full_mark_stack_loses_and_pins_nothing(void) {
    build_wide_chain();
    compact();
    check_wide_chain();
    assert_true(statistics().moved_objects > FAN * LEVELS);
    assert_in_range(statistics().pinned_objects, 1, STRAYS);
}

static void nothing_moves_while_an_object_is_protected(void) {
    cells = new_array(LARGE / sizeof(void *));
    for_crowd(add_cell);
    const int protections[] = {PROT_READ, PROT_NONE};
    for (int i = 0; i < COUNT(protections); i++) {
        MUST(mprotect(cells + CROWD + PAGE / 8 - CROWD % (PAGE / 8), PAGE, protections[i]) == 0);
        MUST(mprotect(cells, PAGE, PROT_READ) == 0);
        compact();
        assert_int_equal(count_crowd(has_moved), 0);
    }
    MUST(mprotect(cells, LARGE, PROT_READ | PROT_WRITE) == 0);
    compact();
    assert_nearly_all(count_crowd(has_moved));
}

static void make_plain(long i) {
    cells[i] = realloc(cells[i], sizeof(struct cell) + i % 100);
    cells[i]->undeclared = (uintptr_t)new_block();
    note_place(i);
}

static void check_plain(long i) { check_block((void *)cells[i]->undeclared, "a plain block"); }

static void realloc_gives_a_plain_block(void) {
    for_crowd(add_cell);
    compact();
    for_crowd(make_plain);
    compact();
    assert_int_equal(count_crowd(has_moved), 0);
    for_crowd(check_plain);
}

static void reuse_as_block(long i) {
    free(cells[i]);
    cells[i] = touched(sizeof(struct cell));
    *cells[i] = (struct cell){.undeclared = (uintptr_t)new_block(), .number = i};
}

static void add_garbage(long i) { new_cell(i); }

static void add_block(long i) {
    words[i] = touched(sizeof(struct cell));
    ((struct cell *)(void *)words[i])->undeclared = (uintptr_t)new_block();
}

static void check_added_block(long i) {
    check_block((void *)((struct cell *)(void *)words[i])->undeclared, "a recycled slot");
}

static void a_recycled_slot_forgets_its_layout(void) {
    for_crowd(add_cell);
    for_crowd(reuse_as_block);
    for_crowd(add_garbage);
    collect(0);
    for_crowd(add_block);
    compact();
    for_crowd(check_plain);
    for_crowd(check_added_block);
}

static void a_child_moves_only_its_own(void) {
    for_crowd(add_cell);
    pid_t child = fork();
    if (child == 0) {
        compact();
        _exit(count_crowd(has_moved) < CROWD - STRAYS);
    }
    assert_int_equal(reap_within(child, 60), 0);
    assert_int_equal(count_crowd(has_moved), 0);
}

#define VERIFY COLLECT ":verify=1"

static const struct scenario scenarios[] = {
    SCENARIO(new_objects_are_zero, VERIFY),
    SCENARIO(only_declared_fields_are_scanned, VERIFY),
    SCENARIO(only_declared_fields_are_scanned, COLLECT ":write_tracking=0"),
    SCENARIO(offsets_may_be_in_any_order_and_repeat, COLLECT),
    SCENARIO(fields_and_handles_follow_with_their_offsets_and_tags, VERIFY),
    SCENARIO(a_pinned_handle_pins, COLLECT),
    SCENARIO(a_conservative_word_pins, COLLECT),
    SCENARIO(a_word_in_a_block_pins, COLLECT),
    SCENARIO(a_pointer_past_a_moved_object_keeps_and_pins_it, VERIFY),
    SCENARIO(blocks_and_large_objects_never_move, VERIFY),
    SCENARIO(survivors_are_adjacent, COLLECT),
    SCENARIO(allocation_goes_on_from_the_end, COLLECT),
    SCENARIO(a_plain_collection_leaves_a_small_gain_alone, COLLECT),
    SCENARIO(a_tenth_of_a_million_need_a_fifth_more_than_their_size, COLLECT),
    SCENARIO(the_memory_goes_back, COLLECT),
    SCENARIO(a_full_mark_stack_loses_and_pins_nothing, VERIFY),
    SCENARIO(a_full_mark_stack_loses_and_pins_nothing, COLLECT ":markers=2"),
    SCENARIO(nothing_moves_while_an_object_is_protected, COLLECT),
    SCENARIO(realloc_gives_a_plain_block, VERIFY),
    SCENARIO(a_recycled_slot_forgets_its_layout, COLLECT),
    SCENARIO(a_child_moves_only_its_own, COLLECT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
