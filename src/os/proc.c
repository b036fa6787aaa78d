#include "os/proc.h"
#include "os/blame.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/area.h"
#include "os/call.h"

#include "os/file.h"
#include "os/porter.h"
#include "os/process.h"
#include "os/signals.h"

enum { PATH_BYTES = 96 };

/* Whether /proc belongs to an outer PID namespace, and so has other numbers for our threads. */
static enum { NOT_ASKED, OWN_NUMBERS, OUTER_NUMBERS } numbering;

static PER_PROCESS int sealed; /* the kept descriptor, if it is on a mount of its own */

static const char *obstacle;

/* The line has a thread's number in each namespace, from that of /proc down to its own. Returns how
 * many it has. */
static size_t read_innermost_id(const char *status, uint64_t *id) {
    size_t count = status && text_read_field(&status, "\nNSpid:", 10, id);
    while (count && *status++ == '\t' && text_read_number(&status, 10, id)) count++;
    return count;
}

static int open_threads(void) {
    int descriptor = os_file_descriptor(KEPT_THREADS);
    if (descriptor >= 0) return descriptor;
    numbering = NOT_ASKED;
    sealed = 0;
    long opened = os_call(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    obstacle = os_blame_for_pauses((int)-opened, "cannot read /proc/self/task");
    if (opened != -ENOENT) return os_file_keep(KEPT_THREADS, opened);
    descriptor = os_file_keep(KEPT_THREADS, os_porter_ask(PORTER_THREADS));
    sealed = os_file_number(KEPT_THREADS);
    return descriptor;
}

int os_proc_threads(void) {
    int descriptor = open_threads();
    const char *status = numbering == NOT_ASKED ? os_proc_read("status", NULL) : NULL;
    if (status)
        numbering = read_innermost_id(status, &(uint64_t){0}) > 1 ? OUTER_NUMBERS : OWN_NUMBERS;
    return descriptor;
}

size_t os_proc_thread_count(void) { return os_thread_count(os_file_descriptor(KEPT_THREADS)); }

const char *os_proc_obstacle(void) { return obstacle; }

void os_proc_close(void) {
    os_file_close(KEPT_THREADS);
    sealed = 0;
}

/* Opening it again takes the lowest free number for a moment, which another thread could notice. */
void os_proc_release(bool despite_threads) {
    int descriptor = os_file_number(KEPT_THREADS);
    if (descriptor && descriptor != sealed && (despite_threads || os_thread_count(descriptor) <= 1))
        os_proc_close();
}

void os_proc_seal(void) {
    if (sealed && os_file_descriptor(KEPT_THREADS) == sealed) return;
    os_proc_close();
    const uint64_t attributes[4] = {SEAL_NO_SYMBOLIC_LINKS};
    long tree = os_call(open_tree, AT_FDCWD, "/proc/self", SEAL_CLONE_TREE | O_CLOEXEC);
    if (tree < 0) return;
    if (os_call(mount_setattr, tree, "", AT_EMPTY_PATH, attributes, sizeof attributes) == 0)
        os_file_keep(KEPT_THREADS,
                     os_call(openat, tree, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    sealed = os_file_number(KEPT_THREADS);
    os_call(close, tree);
}

/* Makes a call that takes a directory, a path and two more arguments. Under an outer /proc the
 * thread's own number leads nowhere, or to another thread of ours, which does as well. */
static long call_at(long number, const char *name, long third, long fourth) {
    char path[PATH_BYTES];
    int threads = open_threads();
    text_format(path, sizeof path, "%d/%s", os_thread_id(), name);
    long result = os_call_number(number, threads, (long)path, third, fourth, 0, 0);
    if (result != -ENOENT) return result;
    text_format(path, sizeof path, "../../thread-self/%s", name);
    return os_call_number(number, threads, (long)path, third, fourth, 0, 0);
}

long os_proc_open(const char *name) { return call_at(SYS_openat, name, O_RDONLY | O_CLOEXEC, 0); }

long os_proc_link(const char *name, char *target, size_t capacity) {
    long length = call_at(SYS_readlinkat, name, (long)target, (long)capacity - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length;
}

long os_proc_descriptor_name(int descriptor, char *target, size_t capacity) {
    char name[sizeof "fd/2147483647"];
    text_format(name, sizeof name, "fd/%d", descriptor);
    return os_proc_link(name, target, capacity);
}

long os_proc_link_mode(const char *name) {
    struct stat status = {0};
    long result = call_at(SYS_newfstatat, name, (long)&status, AT_SYMLINK_NOFOLLOW);
    return result < 0 ? result : status.st_mode;
}

static long read_whole(long descriptor) {
    for (size_t length = 0;;) {
        char *text = os_area_grow(AREA_FILE_TEXT, length + 2 * PAGE_BYTES);
        if (!text) return -ENOMEM;
        long count = os_call(read, descriptor, text + length,
                             os_area_bytes_from((uintptr_t)text + length) - 1);
        if (count < 0) return count;
        length += (size_t)count;
        text[length] = '\0';
        if (!count) return 0;
    }
}

static const char *read_and_close(long descriptor, int *error) {
    long result = descriptor < 0 ? descriptor : read_whole(descriptor);
    if (descriptor >= 0) os_call(close, descriptor);
    if (error) *error = (int)-result;
    return result < 0 ? NULL : os_area_start(AREA_FILE_TEXT);
}

const char *os_proc_read(const char *name, int *error) {
    return read_and_close(os_proc_open(name), error);
}

static int program_id; /* in a replica */

void os_proc_note_program(int id) { program_id = id; }

bool os_proc_is_in_replica(void) { return program_id != 0; }

const char *os_proc_read_program(const char *name) {
    char path[PATH_BYTES];
    text_format(path, sizeof path, "../../../%d/%s", program_id, name);
    const char *text = program_id && numbering != OUTER_NUMBERS ? os_proc_read(path, NULL) : NULL;
    return text && *text ? text : os_proc_read(name, NULL);
}

const char *os_proc_read_outside(const char *path) {
    return read_and_close(os_call(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), NULL);
}

static bool visit_entries(long directory, os_id_visitor *visit, void *argument) {
    char entries[4096] __attribute__((aligned(8))) = "";
    long size = os_call(lseek, directory, 0, SEEK_SET);
    while (size >= 0 && (size = os_call(getdents64, directory, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(void *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            uint64_t id;
            if (text_read_number(&name, 10, &id) && !visit((int)id, argument)) return false;
        }
    }
    return size == 0;
}

bool os_proc_visit_directory(const char *name, os_id_visitor *visit, void *argument) {
    long directory = os_proc_open(name);
    if (directory < 0) return false;
    bool is_complete = visit_entries(directory, visit, argument);
    os_call(close, directory);
    return is_complete;
}

bool os_proc_visit_numbers(const char *name, os_id_visitor *visit, void *argument) {
    long file = os_proc_open(name), length = -1;
    if (file < 0) return false;
    char text[1024] = "";
    bool goes_on = true;
    for (int id = 0; goes_on && (length = os_call(read, file, text, sizeof text)) > 0;) {
        for (long at = 0; goes_on && at < length; at++) {
            if (text[at] == ' ') goes_on = visit(id, argument);
            id = text[at] == ' ' ? 0 : id * 10 + (text[at] - '0');
        }
    }
    os_call(close, file);
    return length == 0;
}

struct translation {
    os_id_visitor *visit;
    void *argument;
};

static bool visit_translated(int outer_id, void *argument) {
    const struct translation *translation = argument;
    char name[32];
    int error;
    uint64_t id;
    text_format(name, sizeof name, "../%d/status", outer_id);
    if (!read_innermost_id(os_proc_read(name, &error), &id))
        return error == ENOENT || error == ESRCH;
    return !id || translation->visit((int)id, translation->argument); /* 0 once it has exited */
}

/* Finds threads with no descriptor, by trying numbers. The kernel hands those out in rising order,
 * and then starts again from the bottom. */
static bool guess_threads(os_id_visitor *visit, void *argument) {
    enum { MOST_TRIES = 1 << 14, TRIES_PER_LOOK = 1024 }; /* a few milliseconds */
    int process = os_process_id();
    size_t found = 0, count = SIZE_MAX;
    for (int tried = 0; tried < MOST_TRIES; tried++) {
        if (tried % TRIES_PER_LOOK == 0) count = min_size(count, os_proc_thread_count());
        if (found >= count) break;
        int id = tried / 2 + (tried % 2 ? 0 : process);
        long result = tried % 2 && id >= process ? -ESRCH : os_signal_send(process, id, 0, NULL);
        if (result == -EPERM) break;
        if (result) continue;
        if (!visit(id, argument)) return false;
        found++;
    }
    return true;
}

/* The directory stays open while there are threads, so the long search is rare. */
bool os_proc_visit_threads(bool may_guess, os_id_visitor *visit, void *argument) {
    bool is_open = os_file_descriptor(KEPT_THREADS) >= 0;
    if (may_guess && (!is_open || numbering != OWN_NUMBERS)) return guess_threads(visit, argument);
    int directory = os_proc_threads();
    if (numbering != OUTER_NUMBERS) return visit_entries(directory, visit, argument);
    return visit_entries(directory, visit_translated, &(struct translation){visit, argument});
}

/* By the kernel's flags, since a program can give its own threads any name. */
bool os_proc_is_io_worker(int id) {
    enum { FIELDS_AFTER_NAME = 7, PF_IO_WORKER = 0x10 };
    char name[32];
    text_format(name, sizeof name, "../%d/stat", id);
    const char *text =
        os_proc_threads() >= 0 && numbering == OWN_NUMBERS ? os_proc_read(name, NULL) : NULL;
    text = text ? strrchr(text, ')') : NULL;
    for (int field = 0; text && field < FIELDS_AFTER_NAME; field++) text = strchr(text + 1, ' ');
    uint64_t flags;
    return text && text_read_field(&text, " ", 10, &flags) && flags & PF_IO_WORKER;
}

bool os_proc_is_deserted(bool if_unknown) {
    /* The link goes with the main thread. These take no descriptor from the program. */
    char target;
    if (os_call(readlinkat, AT_FDCWD, "/proc/self/exe", &target, 1) >= 0 ||
        os_proc_thread_count() > 2 || os_thread_runs_c_library(os_process_id()))
        return false;
    const char *status = os_proc_read("../../status", NULL);
    return status ? strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t2\n") : if_unknown;
}
