#include "objects/objects.h"

#include "gc/collection.h"
#include "gc/mark_phase.h"
#include "objects/finalizers.h"
#include "objects/handles.h"
#include "objects/move.h"

static void visit_roots(struct root_visitor *visitor) {
    handles_visit_roots(visitor);
    finalizers_visit_roots(visitor);
}

static void finalize_and_move(const struct collection *collection) {
    handles_age();
    if (!collection->failure) finalizers_find_dead();
    /* An unreadable page may hold a pointer to an object, or be in the way of moving one. */
    bool may_move = !mark_finish().met_fault && !collection->failure && !collection->rehearsal;
    enum move_policy policy = collection->reason == FOR_COMPACTION ? MOVE_ALL : MOVE_IF_SPARSE;
    if (collection->generation == OLDEST)
        move_objects(may_move ? policy : MOVE_NOTHING, &collection->roots.mappings);
}

void objects_prepare(void) {
    roots_set_references(visit_roots);
    collection_after_marking = finalize_and_move;
}
