#include "objects/handles.h"

#include <errno.h>

static struct pool handles = {.area = AREA_HANDLES,
                              .age_area = AREA_HANDLE_AGES,
                              .entry_bytes = sizeof(struct tenure_handle)};

static struct tenure_handle *handle_at(uint32_t number) { return pool_entry(&handles, number); }

static void chain(uint32_t number, uint32_t watch_number) {
    struct tenure_handle *handle = handle_at(number);
    struct watch *watch = watch_at(watch_number);
    handle->watch = watch_number;
    handle->head.next = watch->first_weak_handle;
    if (handle->head.next) handle_at(handle->head.next)->previous = number;
    watch->first_weak_handle = number;
}

static void unchain(const struct tenure_handle *handle) {
    uint32_t next = handle->head.next, previous = handle->previous;
    if (next) handle_at(next)->previous = previous;
    *(previous ? &handle_at(previous)->head.next : &watch_at(handle->watch)->first_weak_handle) =
        next;
    watch_review(handle->watch);
}

static int add(uintptr_t address, enum tenure_handle_kind kind, struct tenure_handle **result) {
    bool is_watching = address && kind == TENURE_WEAK;
    struct block block = annotate_find(address, is_watching);
    if (address && !block.start) return EINVAL;
    uint32_t watch = is_watching ? watch_ensure(block) : 0;
    uint32_t number = is_watching && !watch ? 0 : pool_add(&handles, address);
    if (number && watch) chain(number, watch);
    if (!number && watch) watch_review(watch);
    if (!number) return ENOMEM;
    *result = handle_at(number);
    (*result)->kind = (uint8_t)kind;
    (*result)->is_in_use = true;
    return 0;
}

int handle_new(uintptr_t address, enum tenure_handle_kind kind, struct tenure_handle **result) {
    lock_acquire(&objects_lock);
    int error = add(address, kind, result);
    lock_release(&objects_lock);
    return error;
}

bool handle_delete(struct tenure_handle *handle) {
    lock_acquire(&objects_lock);
    size_t offset = (uintptr_t)handle - (uintptr_t)handles.entries,
           number = offset / sizeof *handle;
    bool is_handle =
        number && number <= handles.last && offset % sizeof *handle == 0 && handle->is_in_use;
    if (is_handle && handle->watch) unchain(handle);
    if (is_handle) pool_remove(&handles, (uint32_t)number);
    lock_release(&objects_lock);
    return is_handle;
}

void handles_clear_weak(struct watch *watch) {
    while (watch->first_weak_handle) {
        struct tenure_handle *handle = handle_at(watch->first_weak_handle);
        watch->first_weak_handle = handle->head.next;
        STORE(handle->head.target, 0);
        handle->head.next = handle->previous = handle->watch = 0;
    }
}

static void visit_handle(uint32_t number, void *visitor) {
    const struct tenure_handle *handle = handle_at(number);
    if (handle->kind != TENURE_WEAK)
        ((struct root_visitor *)visitor)
            ->reference(handle->head.target, handle->kind == TENURE_PINNED);
}

void handles_visit_roots(struct root_visitor *visitor) {
    pool_visit(&handles, visitor->generation, visit_handle, visitor);
}

void handles_age(void) { pool_age(&handles); }

void handles_redirect(uintptr_t (*forward)(uintptr_t address)) {
    for (uint32_t number = 1; number <= handles.last; number++)
        handle_at(number)->head.target = forward(handle_at(number)->head.target);
}
