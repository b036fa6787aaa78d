/* An intrusive ring. A list is a pointer to its first link, so a zeroed one is valid and empty. */
#pragma once

#include <stddef.h>

struct link {
    struct link *next, *previous;
};

#define CONTAINER_OF(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

/* The body must not change the list. */
#define LIST_FOR_EACH(each, list) \
    for (struct link * (each) = (list); each; (each) = (each)->next == (list) ? NULL : (each)->next)

static inline void list_append(struct link **list, struct link *link) {
    struct link *first = *list;
    if (!first) {
        *list = link->next = link->previous = link;
        return;
    }
    *link = (struct link){first, first->previous};
    link->previous->next = link;
    first->previous = link;
}

static inline void list_prepend(struct link **list, struct link *link) {
    list_append(list, link);
    *list = link;
}

static inline void list_remove(struct link **list, struct link *link) {
    if (*list == link) *list = link->next == link ? NULL : link->next;
    link->previous->next = link->next;
    link->next->previous = link->previous;
}
