#include "world.h"

enum root_kind { BY_POINTER, BY_PINNED_HANDLE, ROOT_KINDS = 8 }; /* and the rest are strong */

struct body *world_body(const struct world *world, int index) {
    if (index == NO_OBJECT) return NULL;
    struct body *body = tenure_handle_get(world->shadows[index].weak);
    REQUIRE(body, "the weak handle of a reachable object was cleared");
    return body;
}

static void watch(struct shadow *shadow, struct body *body) {
    tenure_handle_free(shadow->weak);
    MUST(shadow->weak = tenure_handle_new(body, TENURE_WEAK));
}

int world_add(struct world *world, struct body *body, size_t size, bool is_movable) {
    REQUIRE(body && is_all(body, 0, size), "no clear object of %zu bytes", size);
    REQUIRE(world->last + 1 < WORLD_OBJECTS, "the shadow is full");
    struct shadow *shadow = &world->shadows[++world->last];
    *shadow =
        (struct shadow){.size = size, .hidden_birthplace = hide(body), .is_movable = is_movable};
    memset(body, world->last, size);
    *body = (struct body){.world = world, .shadow = shadow, .decoy = (uintptr_t)body};
    watch(shadow, body);
    return world->last;
}

void world_set_root(struct world *world, size_t index, int target) {
    struct root *root = &world->roots[index];
    struct body *body = world_body(world, target);
    tenure_handle_free(root->handle);
    *root = (struct root){.target = target, .hidden_address = hide(body)};
    bool pins = index % ROOT_KINDS == BY_PINNED_HANDLE;
    if (index % ROOT_KINDS == BY_POINTER)
        root->pointer = body;
    else
        MUST(root->handle = tenure_handle_new(body, pins ? TENURE_PINNED : TENURE_STRONG));
}

void world_set_link(struct world *world, int source, size_t field, struct link link) {
    uintptr_t value = (uintptr_t)world_body(world, link.target) + link.bias;
    world_body(world, source)->links[field] = (char *)value;
    world->shadows[source].links[field] = link;
}

enum visit { REACHABLE, DEAD, REVIVING };

static void check(struct world *world, int index, struct body *body, enum visit visit) {
    struct shadow *shadow = &world->shadows[index];
    if (shadow->is_freed) return;
    REQUIRE(index == NO_OBJECT ? !body : body && !is_reclaimed(body) && body->shadow == shadow,
            "a reference leads to the wrong place");
    if (index == NO_OBJECT || world_reaches(world, shadow)) return;
    shadow->seen = world->traces;
    REQUIRE(body->decoy == ~shadow->hidden_birthplace &&
                is_all(body + 1, (unsigned char)index, shadow->size - sizeof *body),
            "an object of %zu bytes was overwritten", shadow->size);
    REQUIRE(shadow->is_movable || hide(body) == shadow->hidden_birthplace, "a block moved");
    if (visit != REACHABLE && tenure_handle_get(shadow->weak)) return; /* It never died. */
    if (visit == REVIVING) {
        watch(shadow, body);
        shadow->was_revived = true;
    }
    REQUIRE(visit == DEAD || world_body(world, index) == body, "a weak handle was left behind");
    for (int i = 0; i < OBJECT_LINKS; i++)
        check(world, shadow->links[i].target,
              (struct body *)((uintptr_t)body->links[i] - shadow->links[i].bias), visit);
}

void world_check(struct world *world) {
    world->traces++;
    for (int i = 0; i < WORLD_ROOTS; i++) {
        const struct root *root = &world->roots[i];
        struct body *body = root->handle ? tenure_handle_get(root->handle) : root->pointer;
        REQUIRE(i % ROOT_KINDS > BY_PINNED_HANDLE || !body || hide(body) == root->hidden_address,
                "a pinned object moved");
        check(world, root->target, body, REACHABLE);
    }
}

void world_finalize(void *object) {
    struct body *body = object;
    struct world *world = body->world;
    struct shadow *shadow = body->shadow;
    int index = (int)(shadow - world->shadows);
    pthread_mutex_lock(&world->lock);
    REQUIRE(shadow->has_finalizer && !shadow->is_freed, "a finalizer ran that was not set");
    shadow->has_finalizer = false;
    world->finalized++;
    /* Had it been reachable, the next check would miss its weak handle. */
    REQUIRE(shadow->was_revived || !tenure_handle_get(shadow->weak), "a weak handle outlived it");
    world->traces++;
    bool revives = world_random(world, 8) == 0;
    check(world, index, body, revives ? REVIVING : DEAD);
    if (revives) world_set_root(world, world_random(world, WORLD_ROOTS), index);
    world->revived += revives;
    pthread_mutex_unlock(&world->lock);
}
