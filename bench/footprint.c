#include "footprint.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common.h"
#include "proc.h"
#include "stranded.h"

enum { MAX_FILES = 8192 };

struct merged_files {
    size_t count;
    struct {
        size_t inode, bytes;
    } entries[MAX_FILES];
};

static size_t total_of(pid_t process, const char *name, const char *label) {
    FILE *file = open_proc(process, name);
    size_t bytes = 0;
    for (char line[256]; fgets(line, sizeof line, file);) bytes += field_bytes(line, label);
    fclose(file);
    return bytes;
}

/* Only root may ask a mapped file's size. For others it ends at its last page that is mapped. */
static void note_file(struct merged_files *files, pid_t process, char *line) {
    size_t start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);
    size_t bytes = strtoul(strchr(line + 1, ' '), &line, 16) + end - start;
    size_t inode = strtoul(strchr(line + 1, ' '), NULL, 10), index = 0;
    char path[96];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/map_files/%zx-%zx", process, start, end);
    if (stat(path, &status) == 0) bytes = (size_t)status.st_size;

    while (index < files->count && files->entries[index].inode != inode) index++;
    if (index == MAX_FILES) errx(EXIT_FAILURE, "too many files of merged pages");
    if (index == files->count) files->entries[files->count++].inode = inode;
    if (bytes > files->entries[index].bytes) files->entries[index].bytes = bytes;
}

size_t footprint_bytes(const pid_t processes[], size_t count) {
    struct merged_files *files = checked(calloc(1, sizeof *files));
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        /* The files are the only shared memory that these programs have. */
        bytes += total_of(processes[i], "smaps_rollup", "Pss_Anon:") +
                 total_of(processes[i], "smaps_rollup", "Pss_File:") +
                 total_of(processes[i], "status", "VmPTE:");
        FILE *maps = open_proc(processes[i], "maps");
        for (char line[512]; fgets(line, sizeof line, maps);)
            if (strstr(line, "/memfd:tenure-merged")) note_file(files, processes[i], line);
        fclose(maps);
    }
    for (size_t index = 0; index < files->count; index++) bytes += files->entries[index].bytes;
    if (stranded_is_visible()) bytes += stranded_bytes(processes, count);
    free(files);
    return bytes;
}

size_t footprint_own_bytes(void) { return footprint_bytes(&(pid_t){getpid()}, 1); }

void footprint_record(const char *phase, size_t bytes) {
    record("phase=%s figure=%.1f%s", phase, (double)bytes / MB,
           stranded_is_visible() ? "" : " lower_bound=1");
}

void footprint_record_own(void) { footprint_record("quiet", footprint_own_bytes()); }
