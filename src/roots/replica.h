/* A replica is a child process that holds the heap and all roots as they were in one stop, so that
 * long work on them can go on beside the program. What is unreachable there stays so here. */
#pragma once

#include "os/area.h"
#include "os/child.h"
#include "roots/roots.h"

/* Its owner keeps two threads from using one at once. */
struct replica {
    enum os_child_role role;
    enum area_name area; /* shared with the child */
    size_t failures;     /* in a row */
    size_t turns_to_skip;
    bool lists_first; /* see struct uncopied */
    uint64_t start_time;
};

struct replica_work {
    bool (*run)(void *argument); /* in the child, where the world stays stopped */
    void *argument;
    size_t result_bytes;
    enum kept_file file; /* that it needs, or KEPT_COUNT */
};

/* Call from the work given to roots_examine. If this fails, do the work in the stop; unless it has
 * set *unseen, which says why some roots may have been missed. */
bool replica_start(struct replica *replica, struct roots *roots, struct replica_work work,
                   const char **unseen);

enum replica_state { REPLICA_RUNNING, REPLICA_FINISHED, REPLICA_FAILED };

/* Ask until it is no longer running, and then no more. */
enum replica_state replica_poll(struct replica *replica);

/* Memory that both sides see, and that starts as zero. It lasts until the replica is discarded. */
void *replica_result(const struct replica *replica);
void replica_discard(struct replica *replica);

/* Why the latest try left its work in the pause, or NULL. Needs the pause lock. */
const char *replica_obstacle(void);
