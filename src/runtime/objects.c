/* The functions of <tenure.h> for layouts, handles and finalizers. */
#include <errno.h>

#include "gc/finalizers.h"
#include "gc/handles.h"
#include "os/message.h"
#include "runtime/blocks.h"
#include "runtime/collected.h"
#include "runtime/runtime.h"
#include "runtime/service.h"
#include "tenure.h"

/* After this many the service thread sees to its other jobs. */
enum { FINALIZERS_PER_TURN = 4096 };

static void *fail(int error) {
    errno = error;
    return NULL;
}

static bool is_collecting(void) {
    runtime_ensure_started();
    return runtime_collects();
}

EXPORT tenure_layout *tenure_layout_new(size_t size, const size_t *reference_offsets,
                                        size_t count) {
    if (!is_collecting()) return fail(ENOTSUP);
    if (!size || size > PTRDIFF_MAX || (count && !reference_offsets) || count > size)
        return fail(EINVAL);
    for (size_t index = 0; index < count; index++) {
        size_t offset = reference_offsets[index];
        if (offset % sizeof(void *) || offset >= size || size - offset < sizeof(void *))
            return fail(EINVAL);
    }
    tenure_layout *layout = layout_new(size, reference_offsets, count);
    if (!layout && blocks_make_room()) layout = layout_new(size, reference_offsets, count);
    return layout ? layout : fail(ENOMEM);
}

static bool describe(void *object, const tenure_layout *layout) {
    os_critical_enter();
    uint32_t *note = note_look_up((uintptr_t)object, true).note;
    if (note) STORE(*note, layout_number(layout));
    os_critical_leave();
    return note != NULL;
}

NEVER_INLINE static void *finish_new(void *object, const tenure_layout *layout) {
    if (!object || describe(object, layout) || (blocks_make_room() && describe(object, layout)))
        return object;
    collected_free(object);
    return fail(ENOMEM);
}

/* Until it has its note the object is a plain block, which stays in place and keeps its arena. So
 * a collection may come at any point here. */
EXPORT void *tenure_new(const tenure_layout *layout) {
    if (UNLIKELY(!layout_is_valid(layout))) return fail(is_collecting() ? EINVAL : ENOTSUP);
    void *object = collected_malloc(layout->size);
    uint32_t *note = LIKELY(object) ? note_of_small_block((uintptr_t)object) : NULL;
    if (UNLIKELY(!note)) return finish_new(object, layout);
    STORE(*note, layout_number(layout));
    return object;
}

EXPORT tenure_handle *tenure_handle_new(void *object, enum tenure_handle_kind kind) {
    static const enum handle_kind kinds[] = {[TENURE_STRONG] = HANDLE_STRONG,
                                             [TENURE_PINNED] = HANDLE_PINNED,
                                             [TENURE_WEAK] = HANDLE_WEAK};
    if (!is_collecting()) return fail(ENOTSUP);
    if ((size_t)kind >= COUNT_OF(kinds)) return fail(EINVAL);
    tenure_handle *handle = NULL;
    int error = handle_new((uintptr_t)object, kinds[kind], &handle);
    if (error == ENOMEM && blocks_make_room())
        error = handle_new((uintptr_t)object, kinds[kind], &handle);
    return error ? fail(error) : handle;
}

/* One load: from then on the address is in a register, which pins the object. */
EXPORT void *tenure_handle_get(const tenure_handle *handle) {
    return LIKELY(handle) ? (void *)LOAD(handle->head.target)
                          : fail(is_collecting() ? EINVAL : ENOTSUP);
}

EXPORT void tenure_handle_free(tenure_handle *handle) {
    if (handle && !handle_delete(handle))
        os_die("tenure_handle_free(%p): not a handle in use", (void *)handle);
}

static int run_finalizers(void) {
    size_t count = 0;
    while (count < FINALIZERS_PER_TURN && service_is_this_thread() && finalizers_run_one()) count++;
    if (count == FINALIZERS_PER_TURN) service_wake();
    return -1;
}

static bool has_runner(void) {
    static bool is_added;
    if (LOAD(is_added) && service_thread_id()) return true;
    finalizers_on_work(service_wake);
    STORE(is_added, service_add(run_finalizers));
    return LOAD(is_added);
}

EXPORT int tenure_set_finalizer(void *object, void (*finalize)(void *object)) {
    int error = !is_collecting()            ? ENOTSUP
                : finalize && !has_runner() ? EAGAIN
                                            : finalizer_set((uintptr_t)object, finalize);
    if (error == ENOMEM && blocks_make_room()) error = finalizer_set((uintptr_t)object, finalize);
    if (error) errno = error;
    return error ? -1 : 0;
}

EXPORT void tenure_wait_for_finalizers(void) {
    if (!is_collecting())
        errno = ENOTSUP;
    else if (finalizers_are_due() && !service_is_this_thread() && has_runner())
        finalizers_wait();
}
