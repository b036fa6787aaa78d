#include "os/streams.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "os/call.h"
#include "os/file.h"

/* Registers a destructor of the calling thread. exit runs those before any handler. */
int at_thread_exit(void (*run)(void *), void *argument,
                   void *in_library) __asm__("__cxa_thread_atexit_impl");

static const struct {
    enum kept_file original, copy;
    enum kept_file place; /* opened with O_PATH, which names a file without holding it open */
} files[] = {
    [STDOUT_FILENO] = {KEPT_OUTPUT, KEPT_OUTPUT_COPY, KEPT_OUTPUT_PLACE},
    [STDERR_FILENO] = {KEPT_ERRORS, KEPT_ERRORS_COPY, KEPT_ERRORS_PLACE},
};

static bool is_kept[COUNT_OF(files)];

void os_stream_recognise(int stream) { os_file_recognise(files[stream].original, stream); }

static long open_again(int descriptor, int flags) {
    char link[OS_FILE_LINK_BYTES];
    os_file_link(link, descriptor);
    return os_call(openat, AT_FDCWD, link, flags | O_CLOEXEC);
}

static void on_thread_exit(UNUSED void *unused) { os_streams_hold(); }

/* Returning from main, and the C library's own calls of exit, pass no wrapper. glibc aborts if it
 * cannot allocate its record of the destructor, so a block of that size is tried first. */
static void hold_when_main_thread_exits(void) {
    enum { RECORD_WORDS = 4 };
    void *volatile trial = calloc(RECORD_WORDS, sizeof trial);
    if (!trial) return;
    free(trial);
    at_thread_exit(on_thread_exit, NULL, is_kept);
}

void os_stream_keep(int stream) {
    struct stat status = {0};
    if (is_kept[stream] || os_call(fstat, stream, &status) != 0) return;
    is_kept[stream] = true;
    os_stream_recognise(stream);
    /* Nobody waits for a regular file to be closed, and only a copy shares its offset. */
    if (S_ISREG(status.st_mode))
        os_file_keep_copy(files[stream].copy, stream);
    else if (!S_ISSOCK(status.st_mode))
        os_file_keep(files[stream].place, open_again(stream, O_PATH));
    hold_when_main_thread_exits();
}

int os_stream(int stream) {
    int copy = os_file_peek(files[stream].copy);
    return copy >= 0 ? copy : os_file_peek(files[stream].original);
}

void os_streams_hold(void) {
    static PER_PROCESS bool is_held;
    if (__atomic_exchange_n(&is_held, true, __ATOMIC_RELAXED)) return;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (is_kept[stream] && os_stream(stream) == stream)
            os_file_keep_copy(files[stream].copy, stream);
}

int os_stream_at_end(int stream) {
    int descriptor = os_stream(stream);
    int place = descriptor < 0 ? os_file_peek(files[stream].place) : -1;
    if (place < 0) return descriptor;
    /* The reader may have gone, or stopped reading, and must not keep the process from ending. */
    return os_file_keep(files[stream].copy, open_again(place, O_WRONLY | O_NONBLOCK | O_NOCTTY));
}
