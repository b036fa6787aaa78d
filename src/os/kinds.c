#include "os/kinds.h"

#include <sys/socket.h>

#include "base/request.h"
#include "base/text.h"

enum place { MAPPING, FILE_SYSTEM, DESCRIPTOR, DEVICE, SOCKET };

#define DEVICES(major, first, last) .low = (major) << 20 | (first), .high = (major) << 20 | (last)
#define MAJORS(first, last) .low = (first) << 20, .high = (((last) + 1) << 20) - 1
#define FAMILY(family) .low = (family), .high = (family)

/* The first row that matches counts. A name matches by its start. */
static const struct row {
    uint8_t place, kind;
    char name[30];
    uint32_t low, high;
} rows[] = {
    {MAPPING, KIND_MEMORY, .name = "[heap]"},
    {MAPPING, KIND_MEMORY, .name = "[stack"},
    {MAPPING, KIND_MEMORY, .name = "[anon"},
    {MAPPING, KIND_MEMORY, .name = "/dev/zero"},
    {MAPPING, KIND_MEMORY, .name = "/dev/shm/"},
    {MAPPING, KIND_MEMORY, .name = "/dev/hugepages/"},
    /* Empty files, which gVisor calls resident. */
    {MAPPING, KIND_HARMLESS, .name = "/memfd:" REQUEST_LISTENER_NAME},
    {MAPPING, KIND_HARMLESS, .name = "/memfd:" REQUEST_CONFINED_NAME},
    {MAPPING, KIND_MEMORY, .name = "/memfd:"},
    {MAPPING, KIND_MEMORY, .name = "/secretmem (deleted)"},
    {MAPPING, KIND_MEMORY, .name = "/SYSV"},
    {MAPPING, KIND_MEMORY, .name = "/anon_hugepage"},
    {MAPPING, KIND_HARMLESS, .name = "[vdso]"},
    {MAPPING, KIND_HARMLESS, .name = "[vvar"},
    {MAPPING, KIND_HARMLESS, .name = "[vsyscall]"},
    {MAPPING, KIND_HARMLESS, .name = "[uprobes"},
    {MAPPING, KIND_HARMLESS, .name = "anon_inode:[perf_event]"},
    {MAPPING, KIND_HARMLESS, .name = "/sys/kernel/btf/"},
    /* These only look like files. Reading a device's memory can have effects. */
    {MAPPING, KIND_UNKNOWN, .name = "/dev/"},
    {MAPPING, KIND_UNKNOWN, .name = "/sys/"},
    {MAPPING, KIND_UNKNOWN, .name = "/dmabuf:"},
    {MAPPING, KIND_UNKNOWN, .name = "/[aio]"},
    {MAPPING, KIND_FILE, .name = "/"},

    {FILE_SYSTEM, KIND_MEMORY, .name = "tmpfs "},
    {FILE_SYSTEM, KIND_MEMORY, .name = "ramfs "},
    {FILE_SYSTEM, KIND_MEMORY, .name = "hugetlbfs "},
    {FILE_SYSTEM, KIND_UNKNOWN, .name = "devtmpfs "},
    {FILE_SYSTEM, KIND_UNKNOWN, .name = "sysfs "},
    {FILE_SYSTEM, KIND_FILE, .name = ""},

    {DESCRIPTOR, KIND_EPOLL, .name = "anon_inode:[eventpoll]"},
    {DESCRIPTOR, KIND_COUNTER, .name = "anon_inode:[eventfd]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[timerfd]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[signalfd]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[pidfd]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:inotify"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[fanotify]"},
    {DESCRIPTOR, KIND_USERFAULTS, .name = "anon_inode:[userfaultfd]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[perf_event]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[landlock-ruleset]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:[fscontext]"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:seccomp notify"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:bpf-prog"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "anon_inode:bpf_link"},
    {DESCRIPTOR, KIND_HARMLESS, .name = "/dev/userfaultfd"},

    {DEVICE, KIND_HARMLESS, DEVICES(1, 3, 3)},      /* null */
    {DEVICE, KIND_HARMLESS, DEVICES(1, 5, 11)},     /* zero, full, random, urandom, kmsg */
    {DEVICE, KIND_HARMLESS, MAJORS(2, 5)},          /* terminals and the console */
    {DEVICE, KIND_HARMLESS, MAJORS(128, 143)},      /* pseudoterminals */
    {DEVICE, KIND_HARMLESS, MAJORS(166, 166)},      /* ttyACM */
    {DEVICE, KIND_HARMLESS, MAJORS(188, 188)},      /* ttyUSB */
    {DEVICE, KIND_HARMLESS, MAJORS(229, 229)},      /* a hypervisor's console */
    {DEVICE, KIND_HARMLESS, DEVICES(10, 130, 130)}, /* watchdog */
    {DEVICE, KIND_HARMLESS, DEVICES(10, 183, 183)}, /* hwrng */
    {DEVICE, KIND_HARMLESS, DEVICES(10, 200, 200)}, /* tun */

    {SOCKET, KIND_LOCAL_SOCKET, FAMILY(AF_UNIX)},
    {SOCKET, KIND_INTERNET_SOCKET, FAMILY(AF_INET)},
    {SOCKET, KIND_INTERNET_SOCKET, FAMILY(AF_INET6)},
    {SOCKET, KIND_HARMLESS, FAMILY(AF_NETLINK)},
    {SOCKET, KIND_HARMLESS, FAMILY(AF_PACKET)},
    {SOCKET, KIND_HARMLESS, FAMILY(AF_CAN)},
    {SOCKET, KIND_HARMLESS, FAMILY(AF_BLUETOOTH)},
    {SOCKET, KIND_HARMLESS, FAMILY(AF_ALG)},
};

static enum kind find(enum place place, const char *name, uint32_t number) {
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->place == place && number >= row->low && number <= row->high &&
            text_starts_with(name, row->name))
            return row->kind;
    return KIND_UNKNOWN;
}

enum kind os_kind_of_mapping(const char *name) {
    return !*name || *name == '\n' ? KIND_MEMORY : find(MAPPING, name, 0);
}

enum kind os_kind_of_file_system(const char *type) { return find(FILE_SYSTEM, type, 0); }
enum kind os_kind_of_descriptor(const char *name) { return find(DESCRIPTOR, name, 0); }
enum kind os_kind_of_socket(int family) { return find(SOCKET, "", (uint32_t)family); }

enum kind os_kind_of_device(unsigned major, unsigned minor) {
    return find(DEVICE, "", major << 20 | minor);
}

static BULKY char reason[320];
static const char *passing_reason;
static size_t unknown_kinds_met;

/* A file's name may hold anything, and the reason is one line on somebody's terminal. */
const char *os_unseen(const char *name, const char *problem) {
    int length = 0;
    while (length < 200 && (unsigned char)name[length] >= ' ') length++;
    text_format(reason, sizeof reason, "%.*s %s", length, name, problem);
    return reason;
}

const char *os_unseen_kind(const char *name) {
    unknown_kinds_met++;
    if (text_starts_with(name, "anon_inode:[io_uring]")) name = "io_uring";
    if (text_starts_with(name, "/[aio]")) name = "kernel AIO";
    return os_unseen(name, "may hold pointers");
}

const char *os_unseen_for_now(const char *constant) { return passing_reason = constant; }
bool os_unseen_will_pass(const char *why) { return why == passing_reason; }

size_t os_unknown_kinds_met(void) { return unknown_kinds_met; }
