#include "cli/compare/processes.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/support.h"

enum { PATH_SIZE = 64, LINE_SIZE = 1024 };

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum { PARENT = 4, FIRST_TIME = 14, LAST_TIME = 17, THREADS = 20, SIZE = 23, RSS, STACK = 28 };

/* A process's directory. Its inode tells it from a later one with the same ID. */
struct entry {
    pid_t id;
    ino_t inode;
};

static struct entry *outsiders; /* by ID, as /proc lists them */
static size_t outsider_count;

/* Its ID is 0 at the end. */
static struct entry next_entry(DIR *directory) {
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (*entry->d_name >= '1' && *entry->d_name <= '9')
            return (struct entry){(pid_t)strtol(entry->d_name, NULL, 10), entry->d_ino};
    return (struct entry){0};
}

static DIR *open_directory(pid_t id, const char *name) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    return opendir(path);
}

static pid_t other_thread(pid_t id) {
    DIR *threads = open_directory(id, "task");
    pid_t thread;
    do thread = next_entry(threads).id;
    while (thread == id);
    if (threads) closedir(threads);
    return thread;
}

static bool read_thread(struct process *process, pid_t id, pid_t thread) {
    char path[PATH_SIZE], line[LINE_SIZE];
    snprintf(path, sizeof path, "/proc/%d/stat", thread);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t length = read(file, line, sizeof line - 1);
    close(file);
    line[length > 0 ? length : 0] = '\0';
    char *name = strchr(line, '('), *end = strrchr(line, ')');
    if (!name || !end || strlen(end) < sizeof ") S") return false;

    char state = end[2], *rest = end + 3;
    unsigned long fields[STACK + 1];
    for (size_t i = PARENT; i <= STACK; i++) fields[i] = strtoul(rest, &rest, 10);
    if (state == 'Z' && fields[THREADS] > 1 && thread == id &&
        read_thread(process, id, other_thread(id)))
        return true;
    *process = (struct process){.id = id,
                                .parent = (pid_t)fields[PARENT],
                                .thread = thread,
                                .is_running = state == 'R' || state == 'D',
                                .address_space = fields[SIZE],
                                .resident_pages = fields[RSS],
                                .image = fields[STACK]};
    snprintf(process->name, sizeof process->name, "%.*s", (int)(end - name - 1), name + 1);
    for (size_t i = FIRST_TIME; i <= LAST_TIME; i++) process->ticks += fields[i];
    return true;
}

bool process_read(struct process *process, pid_t id) { return read_thread(process, id, id); }

FILE *process_open(const struct process *process, const char *name) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", process->thread, name);
    return fopen(path, "re");
}

static DIR *open_all(void) {
    DIR *directory = opendir("/proc");
    if (!directory || access("/proc/self", F_OK)) err(EXIT_TROUBLE, "cannot read /proc");
    return directory;
}

void processes_note_outsiders(void) {
    DIR *directory = open_all();
    for (struct entry entry; (entry = next_entry(directory)).id;)
        APPEND(outsiders, outsider_count, entry);
    closedir(directory);
}

/* By everybody's parent, since the kernel's lists of children are optional and may skip some. */
struct processes processes_below(pid_t ancestor) {
    struct processes all = {0};
    DIR *directory = open_all();
    struct process process;
    size_t old = 0;
    for (struct entry entry; (entry = next_entry(directory)).id;) {
        while (old < outsider_count && outsiders[old].id < entry.id) old++;
        if (old < outsider_count && outsiders[old].id == entry.id &&
            outsiders[old].inode == entry.inode)
            continue;
        if (process_read(&process, entry.id)) APPEND(all.entries, all.count, process);
    }
    closedir(directory);

    size_t found = 0;
    for (size_t next = 0; next <= found && found < all.count; next++) {
        pid_t parent = next ? all.entries[next - 1].id : ancestor;
        for (size_t i = found; i < all.count; i++) {
            if (all.entries[i].parent != parent) continue;
            process = all.entries[i];
            all.entries[i] = all.entries[found];
            all.entries[found++] = process;
        }
    }
    all.count = found;
    return all;
}

/* Each lists sockets a line at a time, with a field that marks those that listen. */
static const struct socket_table {
    const char *name, *mark;
    size_t mark_field, inode_field;
} socket_tables[] = {
    {"net/unix", "00010000", 3, 6},
    {"net/tcp", "0A", 3, 9},
    {"net/tcp6", "0A", 3, 9},
};

static bool lists_listener(const struct process *process, const struct socket_table *table,
                           const ino_t *sockets, size_t count) {
    FILE *file = process_open(process, table->name);
    if (!file) return false;
    bool is_found = false;
    for (char line[LINE_SIZE]; !is_found && fgets(line, sizeof line, file);) {
        char *rest, *field = strtok_r(line, " \n", &rest);
        for (size_t i = 0; field && i < table->inode_field; i++) {
            bool is_other = i == table->mark_field && strcmp(field, table->mark) != 0;
            field = is_other ? NULL : strtok_r(NULL, " \n", &rest);
        }
        for (size_t i = 0; field && i < count; i++)
            is_found |= sockets[i] == strtoul(field, NULL, 10);
    }
    fclose(file);
    return is_found;
}

static bool listens(const struct process *process) {
    DIR *descriptors = open_directory(process->thread, "fd");
    if (!descriptors) return false;
    ino_t *sockets = NULL;
    size_t count = 0;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        if (!fstatat(dirfd(descriptors), entry->d_name, &status, 0) && S_ISSOCK(status.st_mode))
            APPEND(sockets, count, status.st_ino);
    closedir(descriptors);
    bool is_found = false;
    for (size_t i = 0; count && !is_found && i < sizeof socket_tables / sizeof *socket_tables; i++)
        is_found = lists_listener(process, &socket_tables[i], sockets, count);
    free(sockets);
    return is_found;
}

bool processes_listen(struct processes processes) {
    for (size_t i = 0; i < processes.count; i++)
        if (listens(&processes.entries[i])) return true;
    return false;
}
