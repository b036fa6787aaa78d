#include "cli/compare/memory.h"

#include <linux/kcmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/addresses.h"
#include "cli/support.h"

/* More than the kernel's counters and its rounding of shares can be out by. */
enum { ALIAS_MARGIN = 1 << 20 };

enum { ANONYMOUS, SHARED, FILES, HUGETLB, HIGH_WATER, KINDS };

static const char *const counter_labels[KINDS] = {
    "RssAnon:", "RssShmem:", "RssFile:", "HugetlbPages:", "VmHWM:"};
static const char *const share_labels[KINDS] = {"Pss_Anon:", "Pss_Shmem:", "Pss_File:"};

struct usage {
    size_t whole[KINDS];
    size_t share[KINDS]; /* each page divided by the number of its mappings */
    bool is_walked;
};

struct merged_files {
    struct merged_file {
        size_t inode, bytes;
    } * entries;
    size_t count;
};

static bool read_size(const char *line, const char *label, size_t *bytes) {
    bool has_label = strncmp(line, label, strlen(label)) == 0;
    if (has_label) *bytes = strtoul(line + strlen(label), NULL, 10) * 1024;
    return has_label;
}

/* Returns false if the file has none of the labels. */
static bool read_sizes(const struct process *process, const char *name, const char *const labels[],
                       size_t bytes[]) {
    FILE *file = process_open(process, name);
    if (!file) return false;
    bool has_any = false;
    for (char line[256]; fgets(line, sizeof line, file);) {
        for (size_t kind = 0; kind < KINDS && labels[kind]; kind++)
            has_any |= read_size(line, labels[kind], &bytes[kind]);
    }
    fclose(file);
    return has_any;
}

/* Only root may ask what a mapped file holds. For others it ends where its last mapping does. */
static void add_mapping(struct merged_files *files, const struct process *process, char *line) {
    char *range = strsep(&line, " "), *offset = strchr(line, ' ') + 1, *device;
    size_t bytes = strtoul(offset, &device, 16);
    size_t inode = strtoul(strchr(device + 1, ' '), NULL, 10);
    bytes += strtoul(strchr(range, '-') + 1, NULL, 16) - strtoul(range, NULL, 16);
    for (size_t i = files->count; i-- > 0;) {
        if (files->entries[i].inode != inode) continue;
        if (geteuid()) files->entries[i].bytes = MAX(files->entries[i].bytes, bytes);
        return;
    }
    char *path = formatted("/proc/%d/map_files/%s", process->thread, range);
    struct stat status;
    if (stat(path, &status) == 0) bytes = (size_t)status.st_blocks * S_BLKSIZE;
    free(path);
    APPEND(files->entries, files->count, (struct merged_file){inode, bytes});
}

/* Tenure's files of merged pages take memory even where no page table leads to them. */
static size_t merged_bytes(struct processes processes) {
    struct merged_files files = {0};
    for (size_t i = 0; i < processes.count; i++) {
        FILE *maps = process_open(&processes.entries[i], "maps");
        if (!maps) continue;
        char *line = NULL;
        for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
            if (strstr(line, " /memfd:tenure-merged"))
                add_mapping(&files, &processes.entries[i], line);
        free(line);
        fclose(maps);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < files.count; i++) bytes += files.entries[i].bytes;
    free(files.entries);
    return bytes;
}

static void add_split(struct memory_split *split, const struct process *process) {
    FILE *file = process_open(process, "smaps");
    if (!file) return;
    char *line = NULL, *end;
    bool is_heap = false;
    for (size_t capacity = 0, share = 0, anonymous; getline(&line, &capacity, file) > 0;) {
        size_t start = strtoul(line, &end, 16);
        if (*end == '-') is_heap = start >= OWN_ADDRESSES_START && start < OWN_ADDRESSES_END;
        read_size(line, "Pss:", &share);
        if (!read_size(line, "Anonymous:", &anonymous)) continue;
        if (is_heap)
            split->heap += share;
        else
            split->elsewhere += MIN(share, anonymous);
    }
    free(line);
    fclose(file);
}

/* As between vfork and exec. Containers may forbid kcmp, but a true fork starts with fewer pages.
 */
static bool borrows_memory(const struct process *child, const struct process *parent) {
    long order = syscall(SYS_kcmp, child->thread, parent->thread, KCMP_VM, 0, 0);
    if (order >= 0) return order == 0;
    return child->address_space == parent->address_space &&
           child->resident_pages == parent->resident_pages;
}

static struct usage usage_of(struct processes processes, const struct process *process,
                             struct memory *memory) {
    struct usage usage = {0};
    bool has_relative = false;
    for (const struct process *other = processes.entries;
         other < processes.entries + processes.count; other++) {
        if (other == process || other->image != process->image || !other->address_space) continue;
        if (other->id == process->parent && borrows_memory(process, other)) return usage;
        has_relative = true;
    }
    if (!read_sizes(process, "status", counter_labels, usage.whole)) return usage;
    usage.share[ANONYMOUS] = usage.whole[ANONYMOUS];
    usage.share[SHARED] = usage.whole[SHARED];
    if (!has_relative && !usage.whole[SHARED]) return usage;
    usage.is_walked = true;
    if (!read_sizes(process, "smaps_rollup", share_labels, usage.share) && !process->image)
        memory->is_overstated = true;
    return usage;
}

/* The pages of one that has left may have been counted again, as those of a relative. */
static bool has_left(const struct process *process) {
    struct process now;
    return !process_read(&now, process->id) || now.image != process->image || !now.address_space;
}

struct memory memory_measure(struct processes processes, unsigned extras) {
    struct memory memory = {0};
    struct usage *usages = zeroed(processes.count, sizeof *usages);
    for (size_t i = 0; i < processes.count; i++)
        usages[i] = usage_of(processes, &processes.entries[i], &memory);

    size_t sum[KINDS] = {0}, most[KINDS] = {0};
    for (size_t i = 0; i < processes.count; i++) {
        if (usages[i].is_walked && has_left(&processes.entries[i])) {
            memory.is_partial = true;
            continue;
        }
        if (extras & MEMORY_SPLIT && usages[i].whole[ANONYMOUS])
            add_split(&memory.split, &processes.entries[i]);
        for (size_t kind = 0; kind < KINDS; kind++) {
            sum[kind] += usages[i].share[kind];
            most[kind] = MAX(most[kind], usages[i].whole[kind]);
        }
    }
    free(usages);

    size_t merged = extras & MEMORY_MERGED ? merged_bytes(processes) : 0;
    /* A share of a library would depend on what else the machine is running. */
    memory.bytes =
        sum[ANONYMOUS] + MAX(sum[SHARED], merged) + MAX(sum[FILES], most[FILES]) + most[HUGETLB];
    memory.high_water = most[HIGH_WATER];
    memory.has_aliases = most[SHARED] > sum[SHARED] + ALIAS_MARGIN;
    return memory;
}
