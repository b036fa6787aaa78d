#include "world_steps.h"

#include "weights.h"

enum { LONGEST_WALK = 24 };

/* Some fill their slots once they have moved. The last two are rare. */
static const size_t sizes[] = {48, 48, 56, 64, 72, 100, 256, 1000, 4096, 20000, 90000};
static tenure_layout *layouts[COUNT(sizes)];

void world_steps_prepare(void) {
    size_t offsets[OBJECT_LINKS];
    for (int i = 0; i < OBJECT_LINKS; i++)
        offsets[i] = offsetof(struct body, links) + i * sizeof(char *);
    for (int i = 0; i < COUNT(sizes); i++)
        MUST(layouts[i] = tenure_layout_new(sizes[i], offsets, OBJECT_LINKS));
}

/* A field of a reachable object, or a root if `source` is NO_OBJECT. */
struct place {
    int source;
    size_t index;
};

static int target_at(const struct world *world, struct place place) {
    int target = place.source == NO_OBJECT ? world->roots[place.index].target
                                           : world->shadows[place.source].links[place.index].target;
    return world->shadows[target].is_freed ? NO_OBJECT : target;
}

static struct place random_place(struct world *world) {
    struct place place = {NO_OBJECT, world_random(world, WORLD_ROOTS)};
    for (size_t steps = world_random(world, LONGEST_WALK); steps && target_at(world, place);
         steps--)
        place = (struct place){target_at(world, place), world_random(world, OBJECT_LINKS)};
    return place;
}

static int random_target(struct world *world) {
    struct place place = random_place(world);
    return target_at(world, place) ? target_at(world, place) : place.source;
}

static void store(struct world *world, struct place place, int target) {
    if (place.source == NO_OBJECT) {
        world_set_root(world, place.index, target);
        return;
    }
    struct link link = {target, 0};
    if (target && world_random(world, 2))
        link.bias = world_random(world, world->shadows[target].size);
    if (world_random(world, 4) == 0) link.bias |= world_random(world, 1 << 16) << 48;
    world_set_link(world, place.source, place.index, link);
}

/* The new object goes in front of what the place held, so that the graph grows deep. */
static void attach(struct world *world, bool is_movable) {
    size_t kind = world_random(world, COUNT(sizes) - (world_random(world, 32) ? 2 : 0));
    struct body *volatile body = is_movable ? tenure_new(layouts[kind]) : calloc(1, sizes[kind]);
    int index = world_add(world, body, sizes[kind], is_movable);
    struct place place = random_place(world);
    store(world, (struct place){index, 0}, target_at(world, place));
    store(world, place, index);
    body = NULL;
}

static void step_new(struct world *world) { attach(world, true); }
static void step_calloc(struct world *world) { attach(world, false); }

static void step_link(struct world *world) {
    int target = random_target(world);
    store(world, random_place(world), target);
}

static void step_unlink(struct world *world) { store(world, random_place(world), NO_OBJECT); }

/* An object whose finalizer cannot be about to run, or NO_OBJECT. */
static int random_settled_target(struct world *world) {
    int index = random_target(world);
    const struct shadow *shadow = &world->shadows[index];
    return shadow->was_revived && shadow->has_finalizer ? NO_OBJECT : index;
}

static void step_toggle_finalizer(struct world *world) {
    int index = random_settled_target(world);
    if (index == NO_OBJECT) return;
    bool is_set = world->shadows[index].has_finalizer ^= true;
    MUST(tenure_set_finalizer(world_body(world, index), is_set ? world_finalize : NULL) == 0);
}

static void step_free(struct world *world) {
    int index = random_settled_target(world);
    if (index == NO_OBJECT) return;
    struct body *body = world_body(world, index);
    for (size_t root = 0; root < WORLD_ROOTS; root++)
        if (world->roots[root].target == index) world_set_root(world, root, NO_OBJECT);
    world->shadows[index].is_freed = true;
    free(body);
    REQUIRE(!tenure_handle_get(world->shadows[index].weak), "free left a weak handle");
}

static void step_collect(struct world *world) {
    MUST(tenure_collect((int)world_random(world, TENURE_GENERATIONS)) == 0);
}

static void step_compact(struct world *world) {
    MUST(tenure_compact() == 0);
    world_check(world);
}

static const struct {
    void (*take)(struct world *world);
    size_t weight;
} steps[] = {
    {step_new, 480},    {step_calloc, 60}, {step_link, 250},
    {step_unlink, 120}, {step_free, 40},   {step_toggle_finalizer, 80},
    {step_collect, 3},  {step_compact, 1}, {world_check, 3},
};

void world_take_step(struct world *world) {
    pthread_mutex_lock(&world->lock);
    CHOOSE_BY_WEIGHT(steps, &world->seed).take(world);
    pthread_mutex_unlock(&world->lock);
}
