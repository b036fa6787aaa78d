#include "os/memory_limit.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "os/call.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/proc.h"

/* The first version of cgroups gives nearly 2^63 for no limit, and the second a word. */
#define NO_LIMIT_FROM ((uint64_t)1 << 62)

static const struct hierarchy {
    const char *label; /* in /proc/self/cgroup */
    const char *root, *limit_file;
    const char *charges[3]; /* in memory.stat */
} hierarchies[] = {
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     {"\ntotal_rss ", "\ntotal_shmem "}},
    {"0::", "/sys/fs/cgroup", "memory.max", {"anon ", "\nshmem ", "\nkernel "}},
};

struct memory_use os_memory_use_of_process(size_t limit) {
    const char *text = os_proc_read("statm", NULL);
    uint64_t pages;
    if (!text || !text_read_field(&text, " ", 10, &pages)) return (struct memory_use){0};
    return (struct memory_use){limit, pages * PAGE_BYTES, false};
}

static const char *read_in(const char *directory, const char *name) {
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/%s", directory, name);
    return os_proc_read_outside(path);
}

static struct memory_use use_of(const struct hierarchy *hierarchy, const char *directory) {
    struct memory_use use = {.is_shared = true};
    uint64_t limit, bytes;
    const char *text = read_in(directory, hierarchy->limit_file);
    if (!text || !text_read_number(&text, 10, &limit) || limit >= NO_LIMIT_FROM) return use;
    if (!(text = read_in(directory, "memory.stat"))) return use;
    use.limit = limit;
    for (size_t index = 0; index < COUNT_OF(hierarchy->charges); index++) {
        const char *cursor = text, *label = hierarchy->charges[index];
        if (label && text_read_field(&cursor, label, 10, &bytes)) use.used += bytes;
    }
    return use;
}

static size_t room_in(struct memory_use use) {
    return use.limit ? excess_over(use.limit, use.used) : SIZE_MAX;
}

/* A container may have only its own cgroup mounted, which is then found at the root. */
static struct memory_use tightest_from(const struct hierarchy *hierarchy, const char *line) {
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s%.*s", hierarchy->root, (int)strcspn(line, "\n"),
                line);
    struct memory_use tightest = {0};
    for (;;) {
        struct memory_use use = use_of(hierarchy, directory);
        if (room_in(use) < room_in(tightest)) tightest = use;
        char *last = strrchr(directory + strlen(hierarchy->root), '/');
        if (!last) return tightest;
        *last = '\0';
    }
}

struct memory_use os_memory_use_of_cgroup(void) {
    const char *text = os_proc_read("cgroup", NULL);
    for (size_t index = 0; text && index < COUNT_OF(hierarchies); index++) {
        const struct hierarchy *hierarchy = &hierarchies[index];
        const char *line = strstr(text, hierarchy->label);
        if (line) return tightest_from(hierarchy, line + strlen(hierarchy->label));
    }
    return (struct memory_use){0};
}

/* Under strict accounting a child's share could make the program's own mmap fail. */
static size_t room_on_machine(void) {
    const char *text = os_proc_read_outside("/proc/sys/vm/overcommit_memory");
    if (text && *text == '2') return 0;
    uint64_t kilobytes;
    text = os_proc_read_outside("/proc/meminfo");
    return text && text_read_field(&text, "\nMemAvailable:", 10, &kilobytes) ? kilobytes * KIB
                                                                             : SIZE_MAX;
}

bool os_memory_fits_twice(size_t limit) {
    const char *text = os_proc_read("statm", NULL);
    uint64_t resident, shared;
    if (!text || !text_read_field(&text, " ", 10, &resident) ||
        !text_read_field(&text, " ", 10, &shared))
        return false;
    size_t room = min_size(room_on_machine(), room_in(os_memory_use_of_cgroup()));
    if (limit) room = min_size(room, excess_over(limit, resident * PAGE_BYTES));
    return excess_over(resident, shared) * PAGE_BYTES <= room;
}

/* Processes in one container see one directory there, and so do those in none. */
bool os_memory_take_turn(uint64_t patience) {
    int root =
        os_file_keep(KEPT_TURN, os_call(openat, AT_FDCWD, "/sys/fs/cgroup", O_RDONLY | O_CLOEXEC));
    for (uint64_t start = os_now(); os_call(flock, root, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;) {
        if (os_now() - start > patience) {
            os_file_close(KEPT_TURN);
            return false;
        }
        os_sleep(MILLISECOND);
    }
    return true;
}

void os_memory_end_turn(void) { os_file_close(KEPT_TURN); }
