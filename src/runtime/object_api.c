/* The functions of <tenure.h> for layouts, handles and finalizers. */
#include <errno.h>

#include "objects/finalizers.h"
#include "objects/handles.h"
#include "os/message.h"
#include "profile/samples.h"
#include "runtime/finalizer_thread.h"
#include "runtime/runtime.h"
#include "tenure.h"

static void *fail(int error) {
    errno = error;
    return NULL;
}

EXPORT tenure_layout *tenure_layout_new(size_t size, const size_t *reference_offsets,
                                        size_t count) {
    if (!runtime_collects()) return fail(ENOTSUP);
    if (!size || size > PTRDIFF_MAX || (count && !reference_offsets) || count > size)
        return fail(EINVAL);
    for (size_t index = 0; index < count; index++) {
        size_t offset = reference_offsets[index];
        if (offset % sizeof(void *) || offset >= size || size - offset < sizeof(void *))
            return fail(EINVAL);
    }
    tenure_layout *layout = layout_new(size, reference_offsets, count);
    if (!layout && mode_make_room(&collect_mode))
        layout = layout_new(size, reference_offsets, count);
    return layout ? layout : fail(ENOMEM);
}

static bool describe(void *object, const tenure_layout *layout) {
    os_critical_enter();
    uint32_t *annotation = block_annotation(annotate_find((uintptr_t)object, true));
    if (annotation) STORE(*annotation, layout_number(layout));
    os_critical_leave();
    return annotation != NULL;
}

NEVER_INLINE static void *finish_new(void *object, const tenure_layout *layout) {
    if (!object || describe(object, layout) ||
        (mode_make_room(&collect_mode) && describe(object, layout)))
        return object;
    collect_mode.release(object);
    return fail(ENOMEM);
}

/* Until it has its annotation the object is a plain block, which stays in place and keeps its
 * arena. So a collection may come at any point here. */
EXPORT void *tenure_new(const tenure_layout *layout) {
    if (UNLIKELY(!layout_is_valid(layout))) return fail(runtime_collects() ? EINVAL : ENOTSUP);
    void *object = collect_mode.allocate(layout->size, BY_MOVABLE);
    uint32_t *annotation = block_annotation(block_starting_at((uintptr_t)object));
    if (UNLIKELY(!annotation)) return finish_new(object, layout);
    STORE(*annotation, layout_number(layout));
    return object;
}

EXPORT tenure_handle *tenure_handle_new(void *object, enum tenure_handle_kind kind) {
    if (!runtime_collects()) return fail(ENOTSUP);
    if (kind != TENURE_STRONG && kind != TENURE_PINNED && kind != TENURE_WEAK) return fail(EINVAL);
    tenure_handle *handle = NULL;
    int error = handle_new((uintptr_t)object, kind, &handle);
    if (error == ENOMEM && mode_make_room(&collect_mode))
        error = handle_new((uintptr_t)object, kind, &handle);
    return error ? fail(error) : handle;
}

/* One load: from then on the address is in a register, which pins the object. */
EXPORT void *tenure_handle_get(const tenure_handle *handle) {
    return LIKELY(handle) ? (void *)LOAD(handle->head.target)
                          : fail(runtime_collects() ? EINVAL : ENOTSUP);
}

EXPORT void tenure_handle_free(tenure_handle *handle) {
    if (handle && !handle_delete(handle))
        os_die("tenure_handle_free(%p): not a handle in use", (void *)handle);
}

EXPORT int tenure_set_finalizer(void *object, void (*finalize)(void *object)) {
    int error = !runtime_collects() ? ENOTSUP
                : finalize && !finalizer_thread_start()
                    ? EAGAIN
                    : finalizer_set((uintptr_t)object, finalize);
    if (error == ENOMEM && mode_make_room(&collect_mode))
        error = finalizer_set((uintptr_t)object, finalize);
    if (error) errno = error;
    return error ? -1 : 0;
}

EXPORT void tenure_wait_for_finalizers(void) {
    if (!runtime_collects())
        errno = ENOTSUP;
    else if (finalizers_are_due() && !finalizer_thread_is_this() && finalizer_thread_start())
        finalizers_wait();
}
