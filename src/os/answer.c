#include "os/answer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/call.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/path.h"

enum { MEMFD_FLAGS = MFD_CLOEXEC | MFD_ALLOW_SEALING };

static long sign;

void os_sign_show(const char *name) {
    if (sign > 0) os_memory_unmap((uintptr_t)sign, PAGE_BYTES);
    sign = 0;
    long descriptor = name ? os_call(memfd_create, name, MEMFD_FLAGS) : -1;
    if (descriptor < 0) return;
    sign = os_call(mmap, NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    os_call(close, descriptor);
}

bool os_answer_is_possible(void) {
    enum { SOME_DESCRIPTOR = 1024 };
    return !LOAD(os_filter_bars_pauses) && os_call_is_allowed(memfd_create, "", MEMFD_FLAGS) &&
           os_call_is_allowed(fcntl, SOME_DESCRIPTOR, F_DUPFD_CLOEXEC) &&
           os_call_is_allowed(fcntl, SOME_DESCRIPTOR, F_ADD_SEALS, F_SEAL_GROW) &&
           os_call_is_allowed(write, SOME_DESCRIPTOR) && os_call_is_allowed(getrlimit);
}

bool os_answer_begin(const char *name, bool may_stop) {
    os_file_close(KEPT_ANSWER);
    bool is_held = may_stop && os_file_hold_others();
    return os_file_keep(KEPT_ANSWER,
                        os_file_put_away(os_call(memfd_create, name, MEMFD_FLAGS), is_held)) >= 0;
}

int os_answer_write(const void *bytes, size_t length) {
    return os_write_whole(os_file_descriptor(KEPT_ANSWER), bytes, length);
}

void os_answer_empty(void) {
    int answer = os_file_descriptor(KEPT_ANSWER);
    if (os_call(lseek, answer, 0, SEEK_CUR) <= 0) return;
    os_call(ftruncate, answer, 0);
    os_call(lseek, answer, 0, SEEK_SET);
}

void os_answer_seal(void) {
    os_call(fcntl, os_file_descriptor(KEPT_ANSWER), F_ADD_SEALS, F_SEAL_GROW);
}
